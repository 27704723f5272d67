#include "xla_dev/base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

struct Unit {
  std::string_view name;
  double scale;
};

constexpr double kTiB = 1024.0 * kGiB;
constexpr double kLargest = 0x1p53;  // Doubles hold every whole number up to here.

constexpr auto kByteUnits = std::to_array<Unit>({{"", 1},
                                                 {"b", 1},
                                                 {"k", kKiB},
                                                 {"ki", kKiB},
                                                 {"kib", kKiB},
                                                 {"kb", 1e3},
                                                 {"m", kMiB},
                                                 {"mi", kMiB},
                                                 {"mib", kMiB},
                                                 {"mb", 1e6},
                                                 {"g", kGiB},
                                                 {"gi", kGiB},
                                                 {"gib", kGiB},
                                                 {"gb", 1e9},
                                                 {"t", kTiB},
                                                 {"ti", kTiB},
                                                 {"tib", kTiB},
                                                 {"tb", 1e12}});

constexpr auto kTimeUnits = std::to_array<Unit>({{"", 1e9},
                                                 {"ns", 1},
                                                 {"us", 1e3},
                                                 {"\u00b5s", 1e3},
                                                 {"\u03bcs", 1e3},
                                                 {"ms", 1e6},
                                                 {"s", 1e9},
                                                 {"sec", 1e9},
                                                 {"m", 60e9},
                                                 {"min", 60e9},
                                                 {"h", 3600e9},
                                                 {"d", 86400e9}});

struct Quantity {
  double value;
  Unit unit;
};

// `expected` completes "... is not ".
absl::StatusOr<Quantity> ParseQuantity(std::string_view text, std::span<const Unit> units,
                                       std::string_view expected) {
  const std::string trimmed(Trim(text));
  const char* const end = trimmed.data() + trimmed.size();
  double number = 0;
  const auto [rest, error] = std::from_chars(trimmed.data(), end, number);
  const auto unit = std::ranges::find(units, Lowercase(Trim({rest, end})), &Unit::name);
  if (error != std::errc() || unit == units.end() || !std::isfinite(number)) {
    return InvalidArgument("{} is not {}", Quote(text), expected);
  }
  if (std::signbit(number)) return InvalidArgument("{} is negative", Quote(text));
  if (number * unit->scale > kLargest) return InvalidArgument("{} is too large", Quote(text));
  return Quantity{number * unit->scale, *unit};
}

// `units` ascend. A value that would round to 1000 moves on to the next unit.
std::string FormatScaled(double value, std::initializer_list<Unit> units) {
  const Unit* unit = units.begin();
  while (unit + 1 != units.end() && std::abs(value) / unit->scale >= 999.5) ++unit;
  return fmt::format("{} {}", FormatNumber(value / unit->scale), unit->name);
}

}  // namespace

absl::StatusOr<int64_t> ParseBytes(std::string_view text) {
  XLA_DEV_ASSIGN_OR_RETURN(
      const Quantity size,
      ParseQuantity(text, kByteUnits, "a size, such as 4096, 4k, 64MiB or 1.5GB"));
  if (size.unit.scale == 1 && size.value != std::floor(size.value)) {
    return InvalidArgument("{} is not a whole number of bytes", Quote(text));
  }
  return std::llround(size.value);
}

absl::StatusOr<Nanos> ParseDuration(std::string_view text, BareNumber bare) {
  XLA_DEV_ASSIGN_OR_RETURN(const double nanos, ParseNanos(text, bare));
  return std::llround(nanos);
}

absl::StatusOr<double> ParseNanos(std::string_view text, BareNumber bare) {
  XLA_DEV_ASSIGN_OR_RETURN(
      const Quantity time,
      ParseQuantity(text, kTimeUnits, "a time, such as 50us, 200ms, 1.5s or 2m"));
  if (time.unit.name.empty() && time.value != 0 && bare == BareNumber::kRefused) {
    return InvalidArgument("{} needs a unit: ns, us, ms or s", Quote(text));
  }
  return time.value;
}

absl::StatusOr<int64_t> ParseCount(std::string_view text) {
  static constexpr auto kNone = std::to_array<Unit>({{"", 1}});
  XLA_DEV_ASSIGN_OR_RETURN(const Quantity count, ParseQuantity(text, kNone, "a whole number"));
  if (count.value != std::floor(count.value)) {
    return InvalidArgument("{} is not a whole number", Quote(text));
  }
  return std::llround(count.value);
}

absl::StatusOr<double> ParseFactor(std::string_view text) {
  static constexpr auto kTimes = std::to_array<Unit>({{"", 1}, {"x", 1}});
  XLA_DEV_ASSIGN_OR_RETURN(const Quantity factor,
                           ParseQuantity(text, kTimes, "a factor, such as 0.25 or 4"));
  return factor.value;
}

absl::StatusOr<double> ParsePercent(std::string_view text) {
  static constexpr auto kPercent = std::to_array<Unit>({{"%", 1}});
  XLA_DEV_ASSIGN_OR_RETURN(const Quantity share,
                           ParseQuantity(text, kPercent, "a percentage, such as 5%"));
  return share.value / 100;
}

absl::StatusOr<double> ParseByteRate(std::string_view text) {
  static constexpr auto kRates = std::to_array<Unit>({{"b/s", 1},
                                                      {"kb/s", 1e3},
                                                      {"mb/s", 1e6},
                                                      {"gb/s", 1e9},
                                                      {"tb/s", 1e12},
                                                      {"kib/s", kKiB},
                                                      {"mib/s", kMiB},
                                                      {"gib/s", kGiB},
                                                      {"tib/s", kTiB}});
  // Gb/s are bits, and reading them as bytes would be wrong eight times over.
  if (text.find("b/s") != std::string_view::npos) {
    return InvalidArgument("{} could mean bits; write bytes with a capital B, as in 20 GB/s",
                           Quote(text));
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Quantity rate,
                           ParseQuantity(text, kRates, "a rate, such as 20 GB/s"));
  return rate.value;
}

absl::StatusOr<double> ParseBitRate(std::string_view text) {
  static constexpr auto kRates = std::to_array<Unit>(
      {{"gb/s", 1e9}, {"gb/sec", 1e9}, {"gbit/s", 1e9}, {"gbps", 1e9}, {"tb/s", 1e12}});
  if (text.find('B') != std::string_view::npos)
    return InvalidArgument("{} could mean bytes; write bits with a small b, as in 400 Gb/s",
                           Quote(text));
  XLA_DEV_ASSIGN_OR_RETURN(const Quantity rate,
                           ParseQuantity(text, kRates, "a rate in bits, such as 400 Gb/s"));
  return rate.value;
}

absl::StatusOr<double> ParseItemRate(std::string_view text) {
  static constexpr auto kRates =
      std::to_array<Unit>({{"/s", 1}, {"k/s", 1e3}, {"m/s", 1e6}, {"g/s", 1e9}});
  XLA_DEV_ASSIGN_OR_RETURN(const Quantity rate,
                           ParseQuantity(text, kRates, "a rate, such as 5 M/s"));
  return rate.value;
}

absl::StatusOr<double> ParseFlopRate(std::string_view text) {
  static constexpr auto kRates =
      std::to_array<Unit>({{"mflop/s", 1e6}, {"gflop/s", 1e9}, {"tflop/s", 1e12}});
  XLA_DEV_ASSIGN_OR_RETURN(const Quantity rate,
                           ParseQuantity(text, kRates, "a rate, such as 30 TFLOP/s"));
  return rate.value;
}

absl::StatusOr<double> ParseAmount(std::string_view text, std::string_view unit) {
  const std::string lower = Lowercase(unit);
  const Unit only{lower, 1};
  XLA_DEV_ASSIGN_OR_RETURN(const Quantity amount,
                           ParseQuantity(text, {&only, 1}, fmt::format("a number of {}", unit)));
  return amount.value;
}

std::string FormatNumber(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{:g}", value);
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value) / 0.9995)));
  return fmt::format("{:.{}f}", value, std::clamp(2 - magnitude, 0, 6));
}

std::string FormatBytes(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  for (const Unit& unit : {Unit{"TiB", kTiB}, {"GiB", kGiB}, {"MiB", kMiB}, {"KiB", kKiB}}) {
    const double count = size / unit.scale;
    if (count < 1) continue;
    if (count == std::floor(count)) return fmt::format("{:.0f} {}", count, unit.name);
    return fmt::format("{} {}", FormatNumber(count), unit.name);
  }
  return fmt::format("{} B", bytes);
}

std::string FormatDuration(double nanos) {
  return FormatScaled(nanos, {{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}});
}

std::string FormatByteRate(double bytes_per_second) {
  return FormatScaled(bytes_per_second, {{"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}});
}

std::string FormatItemRate(double items_per_second) {
  return FormatScaled(items_per_second, {{"/s", 1}, {"k/s", 1e3}, {"M/s", 1e6}});
}

std::string FormatFlopRate(double flops_per_second) {
  return FormatScaled(flops_per_second, {{"MFLOP/s", 1e6}, {"GFLOP/s", 1e9}, {"TFLOP/s", 1e12}});
}

std::string FormatPercent(double fraction) {
  const double percent = 100 * fraction;
  if (percent > 0 && percent < 0.095) return fmt::format("{:.1g}%", percent);
  return fmt::format("{:.{}f}%", percent, percent < 9.95 ? 1 : 0);
}

std::string FormatCount(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string SpellDuration(Nanos nanos) {
  if (nanos % kSecond == 0) return fmt::format("{}s", nanos / kSecond);
  if (nanos % kMillisecond == 0) return fmt::format("{}ms", nanos / kMillisecond);
  if (nanos % kMicrosecond == 0) return fmt::format("{}us", nanos / kMicrosecond);
  return fmt::format("{}ns", nanos);
}

}  // namespace xla_dev
