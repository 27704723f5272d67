#pragma once

#include "reports/compare/run.h"
#include "reports/json_fwd.h"
#include "reports/present/bench_record.h"

namespace xla_dev {

// Of a report of `bench`. Throws Json::exception if it is damaged.
BenchRecord BenchRecordFrom(const Json& json);

BenchRecord BenchRecordFrom(const StoredRun& run);

}  // namespace xla_dev
