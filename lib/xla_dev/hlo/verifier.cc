#include "xla_dev/hlo/verifier.h"

#include <algorithm>
#include <string>

#include <absl/strings/numbers.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/shape/affine.h"

namespace xla_dev::hlo {
namespace {

using enum HloOpcode;

std::vector<Shape> OperandShapes(const HloInstruction& instruction) {
  std::vector<Shape> shapes;
  for (const HloInstruction* operand : instruction.operands) shapes.push_back(operand->shape);
  return shapes;
}

// What `callee` returns for such arguments.
absl::StatusOr<Shape> Apply(const HloComputation& callee, std::span<const Shape> arguments) {
  if (callee.parameters.size() != arguments.size()) {
    return InvalidArgument("'{}' takes {} arguments, not {}", callee.name, callee.parameters.size(),
                           arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Shape& parameter = callee.parameters[i]->shape;
    if (parameter.IsCompatibleWith(arguments[i])) continue;
    return InvalidArgument("parameter {} of '{}' is {}, not {}", i, callee.name, Brief(parameter),
                           Brief(arguments[i]));
  }
  return callee.root->shape;
}

absl::Status CheckReturns(const HloComputation& callee, std::span<const Shape> arguments,
                          const Shape& wanted) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape result, Apply(callee, arguments));
  if (result.IsCompatibleWith(wanted)) return absl::OkStatus();
  return InvalidArgument("'{}' must return {}, not {}", callee.name, Brief(wanted), Brief(result));
}

Shape Scalar(PrimitiveType type) { return *Shape::Array(type, {}); }

Shape OneOrTuple(std::vector<Shape> shapes) {
  return shapes.size() == 1 ? shapes.front() : Shape::Tuple(std::move(shapes));
}

absl::StatusOr<Shape> InferReduce(const HloInstruction& reduce) {
  const size_t count = reduce.operands.size() / 2;
  if (count == 0 || reduce.operands.size() % 2 != 0) {
    return InvalidArgument("it takes arrays, and then a start value for each");
  }
  const Dimensions& sizes = reduce.operand_shape(0).dimensions();
  const Dimensions& axes = reduce.attributes().dimensions;
  XLA_DEV_RETURN_IF_ERROR(CheckAxes("dimensions", axes, sizes.size()));
  Dimensions result_sizes = Pick(sizes, OtherAxes(sizes.size(), axes));
  if (reduce.opcode == kReduceWindow) {
    XLA_DEV_ASSIGN_OR_RETURN(result_sizes,
                             CountWindows(reduce.operand_shape(0), reduce.attributes()));
  }
  std::vector<Shape> scalars;
  std::vector<Shape> results;
  for (size_t i = 0; i < count; ++i) {
    const PrimitiveType type = reduce.operand_shape(i).element_type();
    XLA_DEV_RETURN_IF_ERROR(CheckOperand(reduce, i, type, sizes));
    XLA_DEV_RETURN_IF_ERROR(CheckOperand(reduce, count + i, type, {}));
    scalars.push_back(Scalar(type));
    results.push_back(*Shape::Array(type, result_sizes));
  }
  std::vector<Shape> pairs = scalars;
  pairs.insert(pairs.end(), scalars.begin(), scalars.end());
  XLA_DEV_RETURN_IF_ERROR(CheckReturns(reduce.called(), pairs, OneOrTuple(std::move(scalars))));
  return OneOrTuple(std::move(results));
}

absl::StatusOr<Shape> InferConditional(const HloInstruction& conditional) {
  const std::vector<const HloComputation*>& branches = conditional.attributes().called;
  if (branches.empty() || std::ranges::count(branches, nullptr) > 0 ||
      conditional.operands.size() != branches.size() + 1) {
    return InvalidArgument("it takes an index, and an operand and a computation for each branch");
  }
  const bool by_pred =
      branches.size() == 2 && conditional.operand_shape(0).element_type() == PrimitiveType::kPred;
  XLA_DEV_RETURN_IF_ERROR(
      CheckOperand(conditional, 0, by_pred ? PrimitiveType::kPred : PrimitiveType::kS32, {}));
  for (size_t i = 0; i < branches.size(); ++i) {
    XLA_DEV_RETURN_IF_ERROR(
        CheckReturns(*branches[i], {&conditional.operand_shape(i + 1), 1}, conditional.shape));
  }
  return conditional.shape;
}

absl::StatusOr<Shape> InferWhile(const HloInstruction& loop) {
  const Shape& state = loop.operand_shape(0);
  XLA_DEV_RETURN_IF_ERROR(CheckReturns(loop.called(0), {&state, 1}, Scalar(PrimitiveType::kPred)));
  XLA_DEV_RETURN_IF_ERROR(CheckReturns(loop.called(1), {&state, 1}, state));
  return state;
}

absl::StatusOr<Shape> Infer(const HloInstruction& instruction) {
  switch (instruction.opcode) {
    case kConstant:
    case kParameter:
      return instruction.shape;
    case kCopy:
      return instruction.operand_shape(0);
    case kTuple:
      return Shape::Tuple(OperandShapes(instruction));
    case kGetTupleElement: {
      const std::span<const Shape> elements = instruction.operand_shape(0).elements();
      const int64_t index = instruction.attributes().number;
      if (index >= 0 && index < std::ssize(elements)) return elements[index];
      return InvalidArgument("{} has no element {}", Brief(instruction.operand_shape(0)), index);
    }
    case kCall:
    case kFusion:
      return Apply(instruction.called(), OperandShapes(instruction));
    case kConditional:
      return InferConditional(instruction);
    case kWhile:
      return InferWhile(instruction);
    case kReduce:
    case kReduceWindow:
      return InferReduce(instruction);
    default:
      return InferArrayShape(instruction);
  }
}

struct Tiling {
  explicit Tiling(TiledShape array) {
    for (const int64_t axis : array.shape.layout().minor_to_major())
      sizes.push_back(array.shape.dimensions()[axis]);
    const size_t start = array.text.find("T(", array.text.find(':'));
    if (start == std::string_view::npos) return;
    const std::string_view rest = array.text.substr(start + 2);
    text = rest.substr(0, rest.find_first_not_of("0123456789*, ()"));
    // A "*", which joins two axes, gives 0.
    for (const std::string& entry : Split(text.substr(0, text.find(')')), ',')) {
      int64_t size = 0;
      tile.insert(tile.begin(), absl::SimpleAtoi(entry, &size) ? size : 0);
    }
    sizes.resize(std::max(sizes.size(), tile.size()), 1);
  }

  bool IsSimple() const {
    return std::ranges::all_of(tile, [](int64_t size) { return size > 0; });
  }

  bool IsOneFrom(size_t axis) const {
    return std::all_of(sizes.begin() + static_cast<ptrdiff_t>(axis), sizes.end(),
                       [](int64_t size) { return size == 1; });
  }

  // Whether padding along `axis` comes, if at all, after every element.
  bool PadsOnlyAtEnd(size_t axis) const {
    return sizes[axis] % tile[axis] == 0 || IsOneFrom(axis + 1);
  }

  // Whether the elements lie just as they would without tiles.
  bool KeepsOrder() const {
    if (tile.empty()) return true;
    if (!IsSimple() || tile.size() > 2 || text.find('(') != std::string_view::npos ||
        !PadsOnlyAtEnd(0))
      return false;
    if (tile.size() == 1 || tile[1] == 1) return true;
    return (sizes[0] == tile[0] || (sizes[0] < tile[0] && IsOneFrom(1))) && PadsOnlyAtEnd(1);
  }

  Dimensions sizes;  // Both begin with the minor axis.
  Dimensions tile;
  std::string_view text;  // With any tiles within the tiles.
};

// Like tiles move the elements of both arrays alike if only whole rows of tiles are regrouped.
bool AreTiledAlike(const Tiling& from, const Tiling& to) {
  if (from.text != to.text) return false;
  if (from.sizes == to.sizes) return true;
  if (!from.IsSimple()) return false;
  const size_t last = from.tile.size() - 1;
  return std::equal(from.sizes.begin(), from.sizes.begin() + static_cast<ptrdiff_t>(last),
                    to.sizes.begin()) &&
         (from.sizes[last] == to.sizes[last] ||
          (from.PadsOnlyAtEnd(last) && to.PadsOnlyAtEnd(last)));
}

}  // namespace

absl::Status Verify(const HloInstruction& instruction) {
  const int count = OperandCount(instruction.opcode);
  if (count != kVariadic && count != std::ssize(instruction.operands)) {
    return InvalidArgument("it takes {} operand{}, not {}", count, count == 1 ? "" : "s",
                           instruction.operands.size());
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Shape inferred, Infer(instruction));
  if (inferred.IsCompatibleWith(instruction.shape)) return absl::OkStatus();
  return InvalidArgument("its operands give {}, but its shape is written as {}", Brief(inferred),
                         Brief(instruction.shape));
}

bool BitcastIgnoresTiles(TiledShape from, TiledShape to) {
  const Tiling before(from);
  const Tiling after(to);
  return from.shape.element_count() <= 1 || (before.KeepsOrder() && after.KeepsOrder()) ||
         AreTiledAlike(before, after);
}

}  // namespace xla_dev::hlo
