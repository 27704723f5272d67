#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "reports/any_report.h"

namespace xla_dev {

// How several reports of one kind are shown. More than can be overlaid always give a trend.
enum class Together : uint8_t { kOverlaid, kAsTrend };

// One HTML file that needs no other, no network and no script.
std::string RenderPage(std::span<const AnyReport> reports, Together together);

}  // namespace xla_dev
