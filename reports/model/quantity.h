#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace xla_dev {

// What a value counts. Times are nanoseconds, shares are fractions, and dates are Unix seconds.
enum class Quantity : uint8_t {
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
  kBitRate,
  kDate
};

inline bool IsRate(Quantity quantity) {
  using enum Quantity;
  return quantity == kByteRate || quantity == kFlopRate || quantity == kItemRate ||
         quantity == kBitRate;
}

// "byte_rate" and so on.
const char* NameOf(Quantity quantity);
// "bytes_per_second" and so on.
std::string_view UnitName(Quantity quantity);
std::string FormatQuantity(Quantity quantity, double value);

// The text must include a unit, unless the quantity is a count.
absl::StatusOr<double> ParseQuantity(Quantity quantity, std::string_view text);

// One figure of a report, which can be followed from report to report by its name.
struct Reading {
  std::string name;
  Quantity quantity = Quantity::kNone;
  double value = 0;
  std::string label;
};

}  // namespace xla_dev
