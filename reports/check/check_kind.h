#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace xla_dev {

// What a check's value counts. Times are in nanoseconds, and a share is of 1.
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
  kMegahertz
};

// "bytes_per_second" and so on.
std::string_view UnitName(Measure measure);
std::string FormatMeasure(Measure measure, double value);

// Needs the unit, unless it is a count.
absl::StatusOr<double> ParseMeasure(Measure measure, std::string_view text);

struct CheckKind {
  enum class Scope : uint8_t { kNode, kDevice, kGpu };
  // What its expected value is. One with a bound can be set in a limits file.
  enum class Bound : uint8_t { kNone, kFloor, kCeiling };

  std::string_view name;
  int level;
  Scope scope;
  Measure measure = Measure::kNone;
  Bound bound = Bound::kNone;
  // How much worse than its like a device has to be to stand out; 0 if that is not asked.
  double least_gap = 0;
};

// In the order that they are shown.
std::span<const CheckKind> CheckKinds();

// Null for a name that this release does not know.
const CheckKind* FindCheckKind(std::string_view name);

}  // namespace xla_dev
