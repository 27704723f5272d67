#include <algorithm>
#include <cmath>

#include "xla_dev/hlo/evaluate_ops.h"

namespace xla_dev::hlo {
namespace {

using enum HloOpcode;

double OnFloats(HloOpcode opcode, double a, double b) {
  switch (opcode) {
    case kAbs:
      return std::abs(a);
    case kAdd:
      return a + b;
    case kCeil:
      return std::ceil(a);
    case kCos:
      return std::cos(a);
    case kDivide:
      return a / b;
    case kErf:
      return std::erf(a);
    case kExp:
      return std::exp(a);
    case kExpm1:
      return std::expm1(a);
    case kFloor:
      return std::floor(a);
    case kLog:
      return std::log(a);
    case kLog1p:
      return std::log1p(a);
    case kLogistic:
      return 1 / (1 + std::exp(-a));
    case kMaximum:
      return std::isnan(a) || a > b || (a == b && !std::signbit(a)) ? a : b;
    case kMinimum:
      return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
    case kMultiply:
      return a * b;
    case kNegate:
      return -a;
    case kPower:
      return std::pow(a, b);
    case kRemainder:
      return std::fmod(a, b);
    case kRoundNearestAfz:
      return std::round(a);
    case kRoundNearestEven:
      return std::nearbyint(a);
    case kRsqrt:
      return 1 / std::sqrt(a);
    case kSign:
      return a > 0 ? 1 : a < 0 ? -1 : a;
    case kSin:
      return std::sin(a);
    case kSqrt:
      return std::sqrt(a);
    case kSubtract:
      return a - b;
    case kTanh:
      return std::tanh(a);
    default:
      std::abort();  // The verifier allows no other.
  }
}

// Wide enough for every integer type, and for the quotient that overflows its own.
__extension__ using Integer = __int128;

Integer ToInteger(PrimitiveType type, Bits bits) {
  return IsSigned(type) ? Integer{SignExtend(type, bits)} : Integer{bits};
}

uint64_t Power(Integer base, Integer exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto left = static_cast<uint64_t>(exponent); left != 0; left /= 2, square *= square) {
    if (left % 2 == 1) result *= square;
  }
  return result;
}

// The caller wraps the result to the type.
uint64_t OnIntegers(HloOpcode opcode, PrimitiveType type, Bits x, Bits y) {
  const Integer a = ToInteger(type, x);
  const Integer b = ToInteger(type, y);
  switch (opcode) {
    case kAbs:
      return a < 0 ? -x : x;
    case kAdd:
      return x + y;
    case kAnd:
      return x & y;
    case kDivide:
      return b == 0 ? -1 : a / b;
    case kMaximum:
      return std::max(a, b);
    case kMinimum:
      return std::min(a, b);
    case kMultiply:
      return x * y;
    case kNegate:
      return -x;
    case kNot:
      return x ^ FromInteger(type, ~Bits{0});
    case kOr:
      return x | y;
    case kPower:
      return Power(a, b);
    case kRemainder:
      return b == 0 ? a : a % b;
    case kShiftLeft:
      return y < 64 ? x << y : 0;
    case kShiftRightArithmetic:
      return SignExtend(type, x) >> std::min<Bits>(y, 63);
    case kShiftRightLogical:
      return y < 64 ? x >> y : 0;
    case kSign:
      return std::clamp<Integer>(a, -1, 1);
    case kSubtract:
      return x - y;
    case kXor:
      return x ^ y;
    default:
      std::abort();
  }
}

Bits Arithmetic(HloOpcode opcode, PrimitiveType type, Bits a, Bits b) {
  if (!IsFloat(type)) return FromInteger(type, OnIntegers(opcode, type, a, b));
  return FromDouble(type, OnFloats(opcode, ToDouble(type, a), ToDouble(type, b)));
}

template <typename T>
bool Holds(Comparison direction, T a, T b) {
  switch (direction) {
    case Comparison::kEq:
      return a == b;
    case Comparison::kNe:
      return a != b;
    case Comparison::kLt:
      return a < b;
    case Comparison::kLe:
      return a <= b;
    case Comparison::kGt:
      return a > b;
    default:
      return a >= b;
  }
}

bool Compare(const HloAttributes& attributes, PrimitiveType type, Bits a, Bits b) {
  if (!IsFloat(type)) return Holds(attributes.direction, ToInteger(type, a), ToInteger(type, b));
  if (!attributes.total_order) {
    return Holds(attributes.direction, ToDouble(type, a), ToDouble(type, b));
  }
  const auto rank = [&](Bits bits) {
    const int64_t signed_bits = SignExtend(type, bits);
    return signed_bits < 0 ? signed_bits ^ INT64_MAX : signed_bits;
  };
  return Holds(attributes.direction, rank(a), rank(b));
}

}  // namespace

Bits ConvertElement(PrimitiveType from, PrimitiveType to, Bits bits) {
  if (from == to) return bits;
  if (IsFloat(from) || to == PrimitiveType::kF64) return FromDouble(to, ToDouble(from, bits));
  const Integer value = ToInteger(from, bits);
  // Straight to float: by way of double, a 64-bit integer would be rounded twice.
  return IsFloat(to) ? FromDouble(to, static_cast<float>(value)) : FromInteger(to, value);
}

Bits EvaluateElement(const HloInstruction& instruction, const std::array<Bits, 3>& operands) {
  const auto [a, b, c] = operands;
  const PrimitiveType type = instruction.operand_shape(0).element_type();
  switch (instruction.opcode) {
    case kClamp:
      return Arithmetic(kMinimum, type, Arithmetic(kMaximum, type, b, a), c);
    case kCompare:
      return Compare(instruction.attributes(), type, a, b) ? 1 : 0;
    case kConvert:
      return ConvertElement(type, instruction.shape.element_type(), a);
    case kIsFinite:
      return std::isfinite(ToDouble(type, a)) ? 1 : 0;
    case kSelect:
      return a != 0 ? b : c;
    default:
      return Arithmetic(instruction.opcode, type, a, b);
  }
}

}  // namespace xla_dev::hlo
