#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"

namespace xla_dev {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;

// "4096", "4k", "64MiB", "1.5 GB". KiB, MiB, GiB, TiB and bare k, M, G, T are binary; kB, MB, GB
// and TB are decimal.
absl::StatusOr<int64_t> ParseBytes(std::string_view text);

enum class BareNumber : uint8_t { kRefused, kSeconds };

// "200ms", "1.5 s", "2m". Zero needs no unit.
absl::StatusOr<Nanos> ParseDuration(std::string_view text, BareNumber bare = BareNumber::kRefused);

// As ParseDuration, but keeps fractions of a nanosecond.
absl::StatusOr<double> ParseNanos(std::string_view text, BareNumber bare = BareNumber::kRefused);

// A whole number that is not negative: "12", "3e9".
absl::StatusOr<int64_t> ParseCount(std::string_view text);

// A factor that is not negative: "0.25", "4x".
absl::StatusOr<double> ParseFactor(std::string_view text);

// A share, written with its sign: "5%" gives 0.05.
absl::StatusOr<double> ParsePercent(std::string_view text);

// "20 GB/s" and "5 M/s", as an amount a second. The prefixes of the second are decimal.
absl::StatusOr<double> ParseByteRate(std::string_view text);
absl::StatusOr<double> ParseItemRate(std::string_view text);

// "400 Gb/s", in bits.
absl::StatusOr<double> ParseBitRate(std::string_view text);

// "30 TFLOP/s".
absl::StatusOr<double> ParseFlopRate(std::string_view text);

// A number and then `unit`, in any case, as in "85 C".
absl::StatusOr<double> ParseAmount(std::string_view text, std::string_view unit);

// These are for people: they round to three significant digits.
std::string FormatNumber(double value);
std::string FormatBytes(int64_t bytes);
std::string FormatDuration(double nanos);
std::string FormatByteRate(double bytes_per_second);
std::string FormatItemRate(double items_per_second);
std::string FormatFlopRate(double flops_per_second);
std::string FormatPercent(double fraction);

// "1 run", "2 runs".
std::string FormatCount(size_t count, std::string_view noun);

// Exact and in ASCII, for names: "12ms", "1500us".
std::string SpellDuration(Nanos nanos);

// For `a` that is not negative.
constexpr int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace xla_dev
