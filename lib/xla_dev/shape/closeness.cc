#include "xla_dev/shape/closeness.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "xla_dev/shape/element.h"

namespace xla_dev {

namespace {

double RootMeanSquare(PrimitiveType type, ConstBytes array) {
  const int64_t count = std::ssize(array) / ByteWidth(type);
  long double sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    const long double value = ToDouble(type, LoadElement(array.data(), ByteWidth(type), i));
    if (std::isfinite(value)) sum += value * value;
  }
  return static_cast<double>(std::sqrt(sum / count));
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

Deviation FindDeviation(PrimitiveType type, ConstBytes expected, ConstBytes actual,
                        double tolerance) {
  Deviation deviation;
  if (expected.empty() || std::memcmp(expected.data(), actual.data(), expected.size()) == 0) {
    return deviation;
  }
  const double scale = RootMeanSquare(type, expected) + SmallestNormal(type);
  const int width = ByteWidth(type);
  for (int64_t i = 0; i < std::ssize(expected) / width; ++i) {
    const Bits want_bits = LoadElement(expected.data(), width, i);
    const Bits got_bits = LoadElement(actual.data(), width, i);
    if (want_bits == got_bits) continue;
    const double want = ToDouble(type, want_bits);
    const double got = ToDouble(type, got_bits);
    const bool finite = std::isfinite(want) && std::isfinite(got);
    const double difference = finite ? std::abs(got - want) : HUGE_VAL;
    if (std::isnan(want) && std::isnan(got)) continue;
    if (IsFloat(type) && finite && difference <= tolerance * (scale + std::abs(want))) continue;
    if (deviation.count++ == 0) {
      deviation.first = fmt::format("element {} is {}, not {}", i, FormatElement(type, got_bits),
                                    FormatElement(type, want_bits));
    }
    deviation.worst = std::max(deviation.worst, difference);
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
