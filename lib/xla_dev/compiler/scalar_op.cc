#include "xla_dev/compiler/scalar_op.h"

#include <array>

namespace xla_dev::compiler {

std::string_view FunctionName(ScalarOp op) {
#define XLA_DEV_NAME(name) #name,
  constexpr std::array kNames = {XLA_DEV_SCALAR_OPS(XLA_DEV_NAME)};
#undef XLA_DEV_NAME
  return kNames[static_cast<size_t>(op)];
}

PrimitiveType StorageType(PrimitiveType type) {
  if (type == PrimitiveType::kPred) return PrimitiveType::kU8;
  return IsHalfFloat(type) ? PrimitiveType::kU16 : type;
}

Bits IdentityOf(ScalarOp op, PrimitiveType type) {
  switch (op) {
    case ScalarOp::kAnd:
      return FromInteger(type, ~Bits{0});
    case ScalarOp::kMaximum:
      return LowestValue(type);
    case ScalarOp::kMinimum:
      return HighestValue(type);
    case ScalarOp::kMultiply:
      return FromDouble(type, 1);
    default:
      return FromDouble(type, -0.0);
  }
}

}  // namespace xla_dev::compiler
