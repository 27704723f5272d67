#pragma once

#include <string>
#include <vector>

#include "reports/bench/report.h"

namespace xla_dev {

// Strict JSON, and a superset of Google Benchmark's. report.schema.json describes it.
std::string RenderJson(const Report& report);

// For `xla-dev devices --json`.
std::string RenderDevicesJson(const std::string& platform, const std::vector<Facts>& devices,
                              const std::vector<Facts>& unusable);

}  // namespace xla_dev
