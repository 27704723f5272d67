#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "xla_dev/shape/primitive_type.h"

namespace xla_dev {

// Each with its spelling, its number of operands, and the element types that it takes. These
// compute every element from the operands' elements at the same index.
#define XLA_DEV_ELEMENTWISE_OPCODES(X)                             \
  X(kAbs, "abs", 1, kNumbers)                                      \
  X(kAdd, "add", 2, kAll)                                          \
  X(kAnd, "and", 2, kBits)                                         \
  X(kCeil, "ceil", 1, kFloats)                                     \
  X(kClamp, "clamp", 3, kAll)                                      \
  X(kCompare, "compare", 2, kAll)                                  \
  X(kConvert, "convert", 1, kAll)                                  \
  X(kCos, "cosine", 1, kFloats)                                    \
  X(kDivide, "divide", 2, kNumbers)                                \
  X(kErf, "erf", 1, kFloats)                                       \
  X(kExp, "exponential", 1, kFloats)                               \
  X(kExpm1, "exponential-minus-one", 1, kFloats)                   \
  X(kFloor, "floor", 1, kFloats)                                   \
  X(kIsFinite, "is-finite", 1, kFloats)                            \
  X(kLog, "log", 1, kFloats)                                       \
  X(kLog1p, "log-plus-one", 1, kFloats)                            \
  X(kLogistic, "logistic", 1, kFloats)                             \
  X(kMaximum, "maximum", 2, kAll)                                  \
  X(kMinimum, "minimum", 2, kAll)                                  \
  X(kMultiply, "multiply", 2, kAll)                                \
  X(kNegate, "negate", 1, kNumbers)                                \
  X(kNot, "not", 1, kBits)                                         \
  X(kOr, "or", 2, kBits)                                           \
  X(kPower, "power", 2, kNumbers)                                  \
  X(kRemainder, "remainder", 2, kNumbers)                          \
  X(kRoundNearestAfz, "round-nearest-afz", 1, kFloats)             \
  X(kRoundNearestEven, "round-nearest-even", 1, kFloats)           \
  X(kRsqrt, "rsqrt", 1, kFloats)                                   \
  X(kSelect, "select", 3, kAll)                                    \
  X(kShiftLeft, "shift-left", 2, kIntegers)                        \
  X(kShiftRightArithmetic, "shift-right-arithmetic", 2, kIntegers) \
  X(kShiftRightLogical, "shift-right-logical", 2, kIntegers)       \
  X(kSign, "sign", 1, kNumbers)                                    \
  X(kSin, "sine", 1, kFloats)                                      \
  X(kSqrt, "sqrt", 1, kFloats)                                     \
  X(kSubtract, "subtract", 2, kNumbers)                            \
  X(kTanh, "tanh", 1, kFloats)                                     \
  X(kXor, "xor", 2, kBits)

#define XLA_DEV_OPCODES(X)                                        \
  XLA_DEV_ELEMENTWISE_OPCODES(X)                                  \
  X(kBitcast, "bitcast", 1, kAll)                                 \
  X(kBitcastConvert, "bitcast-convert", 1, kAll)                  \
  X(kBroadcast, "broadcast", 1, kAll)                             \
  X(kCall, "call", kVariadic, kAll)                               \
  X(kConcatenate, "concatenate", kVariadic, kAll)                 \
  X(kConditional, "conditional", kVariadic, kAll)                 \
  X(kConstant, "constant", 0, kAll)                               \
  X(kCopy, "copy", 1, kAll)                                       \
  X(kDot, "dot", 2, kAll)                                         \
  X(kDynamicSlice, "dynamic-slice", kVariadic, kAll)              \
  X(kDynamicUpdateSlice, "dynamic-update-slice", kVariadic, kAll) \
  X(kFusion, "fusion", kVariadic, kAll)                           \
  X(kGather, "gather", 2, kAll)                                   \
  X(kGetTupleElement, "get-tuple-element", 1, kAll)               \
  X(kIota, "iota", 0, kAll)                                       \
  X(kPad, "pad", 2, kAll)                                         \
  X(kParameter, "parameter", 0, kAll)                             \
  X(kReduce, "reduce", kVariadic, kAll)                           \
  X(kReduceWindow, "reduce-window", kVariadic, kAll)              \
  X(kReshape, "reshape", 1, kAll)                                 \
  X(kReverse, "reverse", 1, kAll)                                 \
  X(kSlice, "slice", 1, kAll)                                     \
  X(kTranspose, "transpose", 1, kAll)                             \
  X(kTuple, "tuple", kVariadic, kAll)                             \
  X(kWhile, "while", 1, kAll)

enum class HloOpcode : uint8_t {
#define XLA_DEV_ENUMERATOR(opcode, ...) opcode,
  XLA_DEV_OPCODES(XLA_DEV_ENUMERATOR)
#undef XLA_DEV_ENUMERATOR
};

inline constexpr int kVariadic = -1;

constexpr bool IsElementwise(HloOpcode opcode) { return opcode <= HloOpcode::kXor; }

std::string_view OpcodeName(HloOpcode opcode);
std::optional<HloOpcode> OpcodeNamed(std::string_view name);
int OperandCount(HloOpcode opcode);
bool TakesType(HloOpcode opcode, PrimitiveType type);

}  // namespace xla_dev
