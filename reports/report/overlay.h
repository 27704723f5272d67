#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/any_report.h"

// The charts of several reports of one kind.
namespace xla_dev {

inline constexpr size_t kMostOverlaid = 6;

// Their own charts, with those of one title drawn together.
std::vector<Chart> Overlay(std::span<const AnyReport* const> reports);

// Each reading against the date, with a line for each machine. Those that moved most come first.
// The reports have dates, and the oldest is first.
std::vector<Chart> Trend(std::span<const AnyReport* const> reports);

}  // namespace xla_dev
