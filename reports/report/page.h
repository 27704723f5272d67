#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reports/any_report.h"

namespace xla_dev {

// How several reports of one kind are shown. More than can be overlaid always give a trend.
enum class Together : uint8_t { kOverlaid, kAsTrend };

// One HTML file that needs no other, no network and no script.
std::string RenderPage(std::span<const AnyReport> reports, Together together);

// The charts of several reports of one kind.

inline constexpr size_t kMostOverlaid = 6;

// Their own charts, with those of one title drawn together.
std::vector<Chart> Overlay(std::span<const AnyReport* const> reports);

// Each reading against the date, with a line for each machine. Those that moved most come first.
// The reports have dates, and the oldest is first.
std::vector<Chart> Trend(std::span<const AnyReport* const> reports);

}  // namespace xla_dev
