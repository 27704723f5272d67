#include "xla_dev/shape/element.h"

#include <cmath>

#include <fmt/format.h>

#include "xla_dev/shape/float16.h"

namespace xla_dev {

using enum PrimitiveType;

double ToDouble(PrimitiveType type, Bits bits) {
  switch (type) {
    case kF16:
      return F16ToFloat(bits);
    case kBF16:
      return Bf16ToFloat(bits);
    case kF32:
      return BitCast<float>(static_cast<uint32_t>(bits));
    case kF64:
      return BitCast<double>(bits);
    default:
      return IsSigned(type) ? static_cast<double>(SignExtend(type, bits))
                            : static_cast<double>(bits);
  }
}

Bits FromDouble(PrimitiveType type, double value) {
  switch (type) {
    case kPred:
      return value != 0 ? 1 : 0;
    case kF16:
      return FloatToF16(static_cast<float>(value));
    case kBF16:
      return FloatToBf16(static_cast<float>(value));
    case kF32:
      return BitCast<uint32_t>(static_cast<float>(value));
    case kF64:
      return BitCast<Bits>(value);
    default:
      if (std::isnan(value)) return 0;
      if (value <= ToDouble(type, LowestValue(type))) return LowestValue(type);
      if (value >= ToDouble(type, HighestValue(type))) return HighestValue(type);
      return FromInteger(type, value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value))
                                         : static_cast<uint64_t>(value));
  }
}

Bits LowestValue(PrimitiveType type) {
  if (IsFloat(type)) return FromDouble(type, -HUGE_VAL);
  return IsSigned(type) ? HighestValue(type) + 1 : 0;
}

Bits HighestValue(PrimitiveType type) {
  if (IsFloat(type)) return FromDouble(type, HUGE_VAL);
  return FromInteger(type, ~Bits{0}) >> (IsSigned(type) ? 1 : 0);
}

std::string FormatElement(PrimitiveType type, Bits bits) {
  if (type == kPred) return bits != 0 ? "true" : "false";
  if (type == kF64) return fmt::format("{}", ToDouble(type, bits));
  if (IsFloat(type)) return fmt::format("{}", static_cast<float>(ToDouble(type, bits)));
  return IsSigned(type) ? std::to_string(SignExtend(type, bits)) : std::to_string(bits);
}

}  // namespace xla_dev
