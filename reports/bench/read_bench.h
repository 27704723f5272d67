#pragma once

#include "reports/bench/bench_record.h"
#include "reports/formats/json_fwd.h"
#include "reports/importers/run.h"

namespace xla_dev {

// Of a report of `bench`. Throws Json::exception if it is damaged.
BenchRecord BenchRecordFrom(const Json& json);

BenchRecord BenchRecordFrom(const StoredRun& run);

}  // namespace xla_dev
