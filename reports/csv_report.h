#pragma once

#include <string>

#include "reports/report.h"

namespace xla_dev {

// The rows in Google Benchmark's columns, then one column for each further figure.
std::string RenderCsv(const Report& report);

}  // namespace xla_dev
