#include "reports/model/quantity.h"

#include <algorithm>
#include <array>

#include <absl/time/time.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

std::string_view UnitName(Measure measure) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"", "count", "bytes", "bytes_per_second", "flops_per_second", "ns", "ratio", "celsius",
       "watts", "MHz", "items_per_second", "ratio", "seconds"});
  return kNames.at(static_cast<size_t>(measure));
}

std::string FormatMeasure(Measure measure, double value) {
  switch (measure) {
    case Measure::kBytes:
      return FormatBytes(static_cast<int64_t>(std::clamp(value, 0.0, 1e18)));
    case Measure::kByteRate:
      return FormatByteRate(value);
    case Measure::kFlopRate:
      return FormatFlopRate(value);
    case Measure::kTime:
      return FormatDuration(value);
    case Measure::kShare:
      return FormatPercent(value);
    case Measure::kCelsius:
      return fmt::format("{:.0f} C", value);
    case Measure::kWatts:
      return fmt::format("{:.0f} W", value);
    case Measure::kMegahertz:
      return fmt::format("{:.0f} MHz", value);
    case Measure::kItemRate:
      return FormatItemRate(value);
    case Measure::kFactor:
      return FormatNumber(value) + "×";
    case Measure::kDate:
      return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::UnixEpoch() + absl::Seconds(value),
                              absl::UTCTimeZone());
    case Measure::kNone:
    case Measure::kCount:
      break;
  }
  return fmt::format("{:.0f}", value);
}

absl::StatusOr<double> ParseMeasure(Measure measure, std::string_view text) {
  switch (measure) {
    case Measure::kByteRate:
      return ParseByteRate(text);
    case Measure::kFlopRate:
      return ParseFlopRate(text);
    case Measure::kTime:
      return ParseNanos(text);
    case Measure::kShare:
      return ParsePercent(text);
    case Measure::kCelsius:
      return ParseAmount(text, text.find("°") == std::string_view::npos ? "C" : "°C");
    case Measure::kWatts:
      return ParseAmount(text, "W");
    case Measure::kMegahertz:
      return ParseAmount(text, "MHz");
    default:
      break;
  }
  ASSIGN_OR_RETURN(const int64_t whole,
                   measure == Measure::kBytes ? ParseBytes(text) : ParseCount(text));
  return static_cast<double>(whole);
}

}  // namespace xla_dev
