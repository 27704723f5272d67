#pragma once

#include <cstdint>
#include <string_view>

#include "xla_dev/shape/element.h"

namespace xla_dev::compiler {

// The functions of scalar_math.h, by the types that they take.
#define XLA_DEV_NUMBER_OPS(X) \
  X(Abs)                      \
  X(Add)                      \
  X(Divide)                   \
  X(Equal)                    \
  X(Less)                     \
  X(LessOrEqual)              \
  X(Maximum) X(Minimum) X(Multiply) X(Negate) X(NotEqual) X(Power) X(Remainder) X(Sign) X(Subtract)
#define XLA_DEV_INTEGER_OPS(X) \
  X(And) X(Or) X(ShiftLeft) X(ShiftRightArithmetic) X(ShiftRightLogical) X(Xor)
#define XLA_DEV_FLOAT_OPS(X) \
  X(Ceil)                    \
  X(Cos)                     \
  X(Erf)                     \
  X(Exp)                     \
  X(Expm1) X(Floor) X(Log) X(Log1p) X(RoundAway) X(RoundToEven) X(Rsqrt) X(Sin) X(Sqrt) X(Tanh)
#define XLA_DEV_HALF_OPS(X) X(Bf16ToFloat) X(F16ToFloat) X(FloatToBf16) X(FloatToF16)
#define XLA_DEV_SCALAR_OPS(X) \
  XLA_DEV_NUMBER_OPS(X)       \
  XLA_DEV_INTEGER_OPS(X) XLA_DEV_FLOAT_OPS(X) XLA_DEV_HALF_OPS(X) X(BitCast) X(Convert) X(Select)

// All the arithmetic that a back end has to supply. A BitCast to the same type is a copy.
enum class ScalarOp : uint8_t {
#define XLA_DEV_ENUMERATOR(name) k##name,
  XLA_DEV_SCALAR_OPS(XLA_DEV_ENUMERATOR)
#undef XLA_DEV_ENUMERATOR
};

std::string_view FunctionName(ScalarOp op);

// Back ends know ten types. To them a pred is a u8, and f16 and bf16 are the u16 that holds them.
PrimitiveType StorageType(PrimitiveType type);

// The value that changes nothing, for an op that reduces.
Bits IdentityOf(ScalarOp op, PrimitiveType type);

}  // namespace xla_dev::compiler
