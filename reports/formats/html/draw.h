#pragma once

#include <string>

#include "reports/model/chart.h"

namespace xla_dev {

// A <figure> of HTML and SVG, without a script. Places are percentages, so it takes any width while
// its text keeps its size.
std::string DrawChart(const Chart& chart);

}  // namespace xla_dev
