#include "xla_dev/shape/closeness.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "xla_dev/shape/element.h"

namespace xla_dev {

namespace {

// Three times the lower quartile of the magnitudes, which for normal data is about their root mean
// square. A magnitude's copies count little, so that a mask cannot outvote the data.
double OrdinaryMagnitude(PrimitiveType type, ConstBytes array) {
  constexpr int64_t kMostLooks = 1 << 16;
  const int64_t count = std::ssize(array) / ByteWidth(type);
  const int64_t stride = (count / kMostLooks) | 1;  // Odd, so that it meets every column.
  std::vector<double> magnitudes;
  for (int64_t i = 0; i < count; i += stride) {
    const double value = ToDouble(type, LoadElement(array.data(), ByteWidth(type), i));
    if (std::isfinite(value) && value != 0) magnitudes.push_back(std::abs(value));
  }
  if (magnitudes.empty()) return 0;
  std::ranges::sort(magnitudes);
  // Some copies count, since floats of 16 bits have so few values that ordinary data repeats them.
  const size_t most_copies = 1 + magnitudes.size() / 100;
  std::vector<double> votes;
  for (const double magnitude : magnitudes) {
    if (votes.size() < most_copies || votes[votes.size() - most_copies] != magnitude)
      votes.push_back(magnitude);
  }
  return std::min(3 * votes[(votes.size() - 1) / 4], votes[(votes.size() - 1) * 2 / 3]);
}

// Below it, floats are evenly spaced, so rounding is no longer relative.
double SmallestNormal(PrimitiveType type) {
  return type == PrimitiveType::kF64 ? 0x1p-1022 : type == PrimitiveType::kF16 ? 0x1p-14 : 0x1p-126;
}

}  // namespace

double Tolerance(PrimitiveType type, Products products) {
  // A few of bf16's roundings: XLA skips some of them, and which ones differs between its builds.
  if (products == Products::kBf16 && IsFloat(type)) return 2 * Tolerance(PrimitiveType::kBF16);
  // One bit of Adam's 1 - 0.999^t, for example, is already 6e-5 of it.
  if (products == Products::kRewritten && !IsHalfFloat(type)) return 10 * Tolerance(type);
  if (products == Products::kTf32 && (type == PrimitiveType::kF32 || type == PrimitiveType::kF64)) {
    return Tolerance(PrimitiveType::kF16);
  }
  switch (type) {
    case PrimitiveType::kF64:
      return 1e-13;
    case PrimitiveType::kF32:
      return 1e-5;
    case PrimitiveType::kF16:
      return 2e-3;
    case PrimitiveType::kBF16:
      return 1.6e-2;
    default:
      return 0;
  }
}

Closeness::Closeness(PrimitiveType type, ConstBytes expected, double tolerance)
    : type_(type),
      expected_(expected),
      tolerance_(tolerance),
      scale_(OrdinaryMagnitude(type, expected) + SmallestNormal(type)) {}

bool Closeness::IsClose(int64_t element, ConstBytes actual) const {
  const Bits want_bits = LoadElement(expected_.data(), ByteWidth(type_), element);
  const Bits got_bits = LoadElement(actual.data(), ByteWidth(type_), element);
  if (want_bits == got_bits || !IsFloat(type_)) return want_bits == got_bits;
  const double want = ToDouble(type_, want_bits);
  const double got = ToDouble(type_, got_bits);
  if (!std::isfinite(want) || !std::isfinite(got)) return std::isnan(want) && std::isnan(got);
  return std::abs(got - want) <= tolerance_ * (scale_ + std::abs(want));
}

Deviation FindDeviation(PrimitiveType type, ConstBytes expected, ConstBytes actual,
                        double tolerance) {
  Deviation deviation;
  if (expected.empty() || std::memcmp(expected.data(), actual.data(), expected.size()) == 0) {
    return deviation;
  }
  const Closeness closeness(type, expected, tolerance);
  const int width = ByteWidth(type);
  for (int64_t i = 0; i < std::ssize(expected) / width; ++i) {
    if (closeness.IsClose(i, actual)) continue;
    const Bits want = LoadElement(expected.data(), width, i);
    const Bits got = LoadElement(actual.data(), width, i);
    if (deviation.count++ == 0) {
      deviation.first = fmt::format("element {} is {}, not {}", i, FormatElement(type, got),
                                    FormatElement(type, want));
    }
    const double difference = std::abs(ToDouble(type, got) - ToDouble(type, want));
    deviation.worst = std::isnan(difference) ? HUGE_VAL : std::max(deviation.worst, difference);
  }
  return deviation;
}

int64_t Fingerprint(std::span<const Literal> arrays) {
  size_t hash = 0;
  for (const Literal& array : arrays) {
    const std::span<const char> text = array.data<const char>();
    hash = 31 * hash + std::hash<std::string_view>()({text.data(), text.size()});
  }
  return static_cast<int64_t>(hash);
}

double ShareNotFinite(std::span<const Literal> arrays) {
  double all = 0;
  double not_finite = 0;
  for (const Literal& array : arrays) {
    const PrimitiveType type = array.shape().element_type();
    for (int64_t i = 0; i < array.shape().element_count(); ++i, ++all) {
      const double value = ToDouble(type, LoadElement(array.bytes().data(), ByteWidth(type), i));
      if (!std::isfinite(value)) ++not_finite;
    }
  }
  return all == 0 ? 0 : not_finite / all;
}

}  // namespace xla_dev
