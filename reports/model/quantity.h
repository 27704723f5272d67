#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace xla_dev {

// What a value counts. Times are in nanoseconds, a share is of 1, and dates are seconds since 1970.
enum class Measure : uint8_t {
  kNone,
  kCount,
  kBytes,
  kByteRate,
  kFlopRate,
  kTime,
  kShare,
  kCelsius,
  kWatts,
  kMegahertz,
  kItemRate,
  kFactor,
  kDate
};

// "bytes_per_second" and so on.
std::string_view UnitName(Measure measure);
std::string FormatMeasure(Measure measure, double value);

// Needs the unit, unless it is a count.
absl::StatusOr<double> ParseMeasure(Measure measure, std::string_view text);

// One figure of a report, which can be followed from report to report by its name.
struct Reading {
  std::string name;
  Measure measure = Measure::kNone;
  double value = 0;
};

}  // namespace xla_dev
