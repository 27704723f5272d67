#include "reports/model/quantity.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <absl/time/time.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

const char* NameOf(Quantity quantity) {
  return std::to_array({"none", "count", "bytes", "byte_rate", "flop_rate", "time", "share",
                        "celsius", "watts", "megahertz", "item_rate", "factor", "bit_rate", "date"})
      .at(static_cast<size_t>(quantity));
}

std::string_view UnitName(Quantity quantity) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"", "count", "bytes", "bytes_per_second", "flops_per_second", "ns", "ratio", "celsius",
       "watts", "MHz", "items_per_second", "ratio", "bits_per_second", "seconds"});
  return kNames.at(static_cast<size_t>(quantity));
}

std::string FormatQuantity(Quantity quantity, double value) {
  switch (quantity) {
    case Quantity::kBytes:
      return FormatBytes(static_cast<int64_t>(std::clamp(value, 0.0, 1e18)));
    case Quantity::kByteRate:
      return FormatByteRate(value);
    case Quantity::kFlopRate:
      return FormatFlopRate(value);
    case Quantity::kTime:
      return FormatDuration(value);
    case Quantity::kShare:
      return FormatPercent(value);
    case Quantity::kCelsius:
      return fmt::format("{:.0f} C", value);
    case Quantity::kWatts:
      return fmt::format("{:.0f} W", value);
    case Quantity::kMegahertz:
      return fmt::format("{:.0f} MHz", value);
    case Quantity::kItemRate:
      return FormatItemRate(value);
    case Quantity::kFactor:
      return FormatNumber(value) + "×";
    case Quantity::kBitRate:
      return fmt::format("{:g} Gb/s", value / 1e9);
    case Quantity::kDate:
      return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::UnixEpoch() + absl::Seconds(value),
                              absl::UTCTimeZone());
    case Quantity::kNone:
    case Quantity::kCount:
      break;
  }
  return std::abs(value) < 1 ? fmt::format("{:.2g}", value) : fmt::format("{:.0f}", value);
}

absl::StatusOr<double> ParseQuantity(Quantity quantity, std::string_view text) {
  switch (quantity) {
    case Quantity::kByteRate:
      return ParseByteRate(text);
    case Quantity::kBitRate:
      return ParseBitRate(text);
    case Quantity::kFlopRate:
      return ParseFlopRate(text);
    case Quantity::kTime:
      return ParseNanos(text);
    case Quantity::kShare:
      return ParsePercent(text);
    case Quantity::kCelsius:
      return ParseAmount(text, text.find("°") == std::string_view::npos ? "C" : "°C");
    case Quantity::kWatts:
      return ParseAmount(text, "W");
    case Quantity::kMegahertz:
      return ParseAmount(text, "MHz");
    default:
      break;
  }
  XLA_DEV_ASSIGN_OR_RETURN(const int64_t whole,
                           quantity == Quantity::kBytes ? ParseBytes(text) : ParseCount(text));
  return static_cast<double>(whole);
}

}  // namespace xla_dev
