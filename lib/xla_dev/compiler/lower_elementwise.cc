#include <cstdlib>
#include <utility>

#include "xla_dev/compiler/lower.h"

namespace xla_dev::compiler {
namespace {

using enum PrimitiveType;
using Op = ScalarOp;

// An integer that sorts as the float does in the total order.
View TotalOrderKey(Graph& graph, const View& view, PrimitiveType type) {
  const PrimitiveType integer = ByteWidth(type) == 8 ? kS64 : ByteWidth(type) == 4 ? kS32 : kS16;
  const View bits = graph.Compute(Op::kBitCast, integer, {view});
  const View negative = graph.Compute(Op::kLess, kPred, {bits, graph.Splat(integer, 0)});
  const View flipped =
      graph.Compute(Op::kXor, integer, {bits, graph.Splat(integer, HighestValue(integer))});
  return graph.Compute(Op::kSelect, integer, {negative, flipped, bits});
}

View Compare(Graph& graph, Comparison direction, std::vector<View> operands) {
  using enum Comparison;
  if (direction == kGt || direction == kGe) std::swap(operands[0], operands[1]);
  const Op op = direction == kEq                       ? Op::kEqual
                : direction == kNe                     ? Op::kNotEqual
                : direction == kLt || direction == kGt ? Op::kLess
                                                       : Op::kLessOrEqual;
  return graph.Compute(op, kPred, std::move(operands));
}

// For the opcodes whose result is of their operands' type.
View Arithmetic(Graph& graph, HloOpcode opcode, PrimitiveType type, std::vector<View> operands) {
  const auto compute = [&](Op op, std::vector<View> inputs) {
    return graph.Compute(op, type, std::move(inputs));
  };
  switch (opcode) {
    case HloOpcode::kClamp:
      return compute(Op::kMinimum,
                     {compute(Op::kMaximum, {operands[1], operands[0]}), operands[2]});
    case HloOpcode::kLogistic: {
      const View one = graph.Splat(type, FromDouble(type, 1));
      const View odds = compute(Op::kExp, {compute(Op::kNegate, operands)});
      return compute(Op::kDivide, {one, compute(Op::kAdd, {one, odds})});
    }
    case HloOpcode::kNot:
      return compute(Op::kXor, {operands[0], graph.Splat(type, FromInteger(type, ~Bits{0}))});
    default:
      return compute(ScalarOpFor(opcode, type), std::move(operands));
  }
}

}  // namespace

View LowerElementwise(Graph& graph, const HloInstruction& instruction, std::vector<View> operands) {
  const HloOpcode opcode = instruction.opcode;
  const PrimitiveType from = instruction.operand_shape(0).element_type();
  const PrimitiveType to = instruction.shape.element_type();
  if (opcode == HloOpcode::kSelect) return graph.Compute(Op::kSelect, to, std::move(operands));
  if (opcode == HloOpcode::kConvert) return Convert(graph, operands[0], from, to);

  const PrimitiveType type = ArithmeticType(from);
  const bool total_order = instruction.attributes().total_order && IsFloat(from);
  for (View& operand : operands) {
    operand =
        total_order ? TotalOrderKey(graph, operand, from) : Convert(graph, operand, from, type);
  }
  if (opcode == HloOpcode::kCompare) {
    return Compare(graph, instruction.attributes().direction, std::move(operands));
  }
  if (opcode == HloOpcode::kIsFinite) {
    const View magnitude = graph.Compute(Op::kAbs, type, std::move(operands));
    return graph.Compute(Op::kLess, kPred, {magnitude, graph.Splat(type, HighestValue(type))});
  }
  return Convert(graph, Arithmetic(graph, opcode, type, std::move(operands)), type, to);
}

View Convert(Graph& graph, const View& view, PrimitiveType from, PrimitiveType to) {
  if (from == to) return view;
  if (IsHalfFloat(from)) {
    const Op widen = from == kF16 ? Op::kF16ToFloat : Op::kBf16ToFloat;
    return Convert(graph, graph.Compute(widen, kF32, {view}), kF32, to);
  }
  if (IsHalfFloat(to)) {
    const Op narrow = to == kF16 ? Op::kFloatToF16 : Op::kFloatToBf16;
    return graph.Compute(narrow, to, {Convert(graph, view, from, kF32)});
  }
  if (to == kPred) return graph.Compute(Op::kNotEqual, kPred, {view, graph.Splat(from, 0)});
  return graph.Compute(Op::kConvert, to, {view});
}

PrimitiveType ArithmeticType(PrimitiveType type) { return IsHalfFloat(type) ? kF32 : type; }

ScalarOp ScalarOpFor(HloOpcode opcode, PrimitiveType type) {
  switch (opcode) {
#define XLA_DEV_SAME(name) \
  case HloOpcode::name:    \
    return Op::name;
    // clang-format off
    XLA_DEV_SAME(kAbs) XLA_DEV_SAME(kAnd) XLA_DEV_SAME(kCeil) XLA_DEV_SAME(kCos)
    XLA_DEV_SAME(kDivide) XLA_DEV_SAME(kErf) XLA_DEV_SAME(kExp) XLA_DEV_SAME(kExpm1)
    XLA_DEV_SAME(kFloor) XLA_DEV_SAME(kLog) XLA_DEV_SAME(kLog1p) XLA_DEV_SAME(kMaximum)
    XLA_DEV_SAME(kMinimum) XLA_DEV_SAME(kMultiply) XLA_DEV_SAME(kNegate) XLA_DEV_SAME(kOr)
    XLA_DEV_SAME(kPower) XLA_DEV_SAME(kRemainder) XLA_DEV_SAME(kRsqrt) XLA_DEV_SAME(kShiftLeft)
    XLA_DEV_SAME(kShiftRightArithmetic) XLA_DEV_SAME(kShiftRightLogical) XLA_DEV_SAME(kSign)
    XLA_DEV_SAME(kSin) XLA_DEV_SAME(kSqrt) XLA_DEV_SAME(kSubtract) XLA_DEV_SAME(kTanh)
    XLA_DEV_SAME(kXor)
    // clang-format on
#undef XLA_DEV_SAME
                                  case HloOpcode::kAdd:
    return type == kPred ? Op::kOr : Op::kAdd;
  case HloOpcode::kRoundNearestAfz:
    return Op::kRoundAway;
  case HloOpcode::kRoundNearestEven:
    return Op::kRoundToEven;
    default : std::abort();
  }
}

}  // namespace xla_dev::compiler
