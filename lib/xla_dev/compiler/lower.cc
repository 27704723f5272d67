#include "xla_dev/compiler/lower.h"

#include "xla_dev/base/status.h"
#include "xla_dev/hlo/pad_window.h"
#include "xla_dev/hlo/value_tree.h"

namespace xla_dev::compiler {
namespace {

using enum HloOpcode;
using Value = hlo::ValueTree<View>;
using Values = std::vector<Value>;

// A few nested calls can stand for more instructions than there is memory.
constexpr int64_t kMostInlined = 1'000'000;

class Lowering {
 public:
  explicit Lowering(Graph& graph) : graph_(graph) {}

  absl::StatusOr<Value> Call(const HloComputation& computation, const Values& arguments) {
    inlined_ += std::ssize(computation.instructions);
    if (inlined_ > kMostInlined) {
      return Unimplemented("the compiler takes {} instructions at most, with calls inlined",
                           kMostInlined);
    }
    const std::vector<size_t> last_uses = computation.LastUses();
    Values values(computation.instructions.size());
    for (const HloInstruction& instruction : computation.instructions) {
      if (last_uses[instruction.position] == HloComputation::kNeverUsed) continue;
      Values operands;
      for (const HloInstruction* operand : instruction.operands) {
        operands.push_back(values[operand->position]);
      }
      XLA_DEV_ASSIGN_OR_RETURN(values[instruction.position],
                               Lower(instruction, operands, arguments));
    }
    return values[computation.root->position];
  }

 private:
  absl::StatusOr<Value> Lower(const HloInstruction& instruction, const Values& operands,
                              const Values& arguments) {
    switch (instruction.opcode) {
      case kCall:
      case kFusion:
        return Call(instruction.called(), operands);
      case kConstant:
        return Constant(*instruction.attributes().constant);
      case kCopy:
        return operands[0];
      case kGetTupleElement:
        return (*operands[0].elements)[instruction.attributes().number];
      case kParameter:
        return arguments[instruction.attributes().number];
      case kTuple:
        return Value::Tuple(operands);
      default:
        Views views;
        for (const Value& operand : operands) views.push_back(operand.array);
        if (instruction.opcode == kReduceWindow) return ReduceWindow(instruction, views);
        if (instruction.opcode == kReduce) {
          return Reduce(instruction, views, instruction.attributes().dimensions);
        }
        return Value{LowerArray(instruction, std::move(views))};
    }
  }

  Value Constant(const Literal& literal) {
    if (literal.shape().is_array()) return {graph_.Constant(literal)};
    Values elements;
    for (int64_t i = 0; i < std::ssize(literal.shape().elements()); ++i) {
      elements.push_back(Constant(*literal.Element({i})));
    }
    return Value::Tuple(std::move(elements));
  }

  View LowerArray(const HloInstruction& instruction, Views operands) {
    const Shape& shape = instruction.shape;
    if (IsElementwise(instruction.opcode)) {
      return LowerElementwise(graph_, instruction, std::move(operands));
    }
    if (shape.element_count() == 0) {
      return graph_.Splat(shape.element_type(), 0, shape.dimensions());
    }
    switch (instruction.opcode) {
      case kBitcast:
      case kBitcastConvert: {
        View moved = instruction.opcode == kBitcast ? Move(instruction, operands[0]) : operands[0];
        if (graph_.type(moved) == StorageType(shape.element_type())) return moved;
        return graph_.Compute(ScalarOp::kBitCast, shape.element_type(), {moved});
      }
      case kConcatenate:
        return Concatenate(instruction, operands);
      case kDot:
        return LowerDot(graph_, instruction, operands[0], operands[1]);
      case kIota: {
        const View iota = graph_.Iota(shape.dimensions(), instruction.attributes().number);
        return Convert(graph_, iota, graph_.type(iota), shape.element_type());
      }
      case kPad:
        return Pad(instruction.attributes().padding, operands[0], operands[1]);
      default:
        return Move(instruction, operands[0]);
    }
  }

  View Move(const HloInstruction& instruction, View view) {
    const Shape& from = instruction.operand_shape(0);
    const Shape& to = instruction.shape;
    const HloAttributes& attributes = instruction.attributes();
    // In a reducer, what the instruction takes for a scalar is a whole array.
    if (from.rank() == 0 && to.rank() == 0) return view;
    switch (instruction.opcode) {
      case kBitcast: {
        const Dimensions order = MajorToMinor(to);
        view = graph_.Reshape(Transpose(view, MajorToMinor(from)), Pick(to.dimensions(), order));
        return Broadcast(view, to.dimensions(), order);
      }
      case kBroadcast:
        return Broadcast(view, to.dimensions(), attributes.dimensions);
      case kReshape:
        return graph_.Reshape(view, to.dimensions());
      case kReverse:
        for (const int64_t axis : attributes.dimensions) {
          view = Slice(view, axis, view.sizes[axis] - 1, view.sizes[axis], -1);
        }
        return view;
      case kSlice:
        for (size_t axis = 0; axis < to.rank(); ++axis) {
          const SliceRange& range = attributes.slice[axis];
          view = Slice(view, axis, range.start, to.dimensions()[axis], range.stride);
        }
        return view;
      default:
        return Transpose(view, attributes.dimensions);
    }
  }

  View Concatenate(const HloInstruction& concatenate, const Views& parts) {
    const int64_t axis = concatenate.attributes().dimensions[0];
    std::vector<Affine> placements;
    Affine next = RowMajorPositions(concatenate.shape.dimensions());
    for (const View& part : parts) {
      placements.push_back(next);
      next.offset += part.sizes[axis] * next.strides[axis];
    }
    return graph_.Assemble(concatenate.shape.dimensions(), parts, placements);
  }

  View Pad(const std::vector<Padding>& padding, View kept, const View& filler) {
    const hlo::Padded padded = hlo::ApplyPadding(kept.sizes, padding);
    const Dimensions& sizes = padded.sizes;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      kept = Slice(kept, axis, padded.kept_starts[axis], padded.kept_sizes[axis]);
    }
    if (kept.sizes == sizes) return kept;
    return graph_.Assemble(sizes, {Broadcast(filler, sizes, {}), kept},
                           {RowMajorPositions(sizes), padded.kept_positions});
  }

  absl::StatusOr<Value> ReduceWindow(const HloInstruction& reduce, Views operands) {
    const size_t count = operands.size() / 2;
    hlo::Windows windows;
    for (size_t i = 0; i < count; ++i) {
      const View padded = Pad(reduce.attributes().padding, operands[i], operands[count + i]);
      windows = hlo::WindowsOf(reduce, padded.sizes);
      // From memory, since windows may overlap, and fusion counts on views that do not.
      operands[i] = {graph_.Dense(padded).node, windows.sizes, {windows.positions}, /*flat=*/true};
    }
    return Reduce(reduce, operands, windows.reduced);
  }

  absl::StatusOr<Value> Reduce(const HloInstruction& reduce, const Views& operands,
                               const Dimensions& axes) {
    if (const std::optional<HloOpcode> simple = reduce.called().AsSimpleReducer()) {
      const PrimitiveType type = reduce.shape.element_type();
      const PrimitiveType wide = ArithmeticType(type);
      const Views total = LowerReduce(graph_, {Convert(graph_, operands[0], type, wide)},
                                      {Convert(graph_, operands[1], type, wide)}, axes,
                                      SimpleReducer(graph_, ScalarOpFor(*simple, wide)));
      return Value{Convert(graph_, total[0], wide, type)};
    }
    absl::Status status;
    const auto combine = [&](const Views& earlier, const Views& later) {
      absl::StatusOr<Views> combined = Combine(reduce.called(), earlier, later);
      status.Update(combined.status());
      return std::move(combined).value_or(earlier);
    };
    const auto middle = operands.begin() + std::ssize(operands) / 2;
    const Views totals =
        LowerReduce(graph_, {operands.begin(), middle}, {middle, operands.end()}, axes, {combine});
    XLA_DEV_RETURN_IF_ERROR(status);
    return Value::Of(reduce.shape, totals);
  }

  absl::StatusOr<Views> Combine(const HloComputation& reducer, const Views& earlier,
                                const Views& later) {
    Values arguments;
    for (const Views* side : {&earlier, &later}) {
      for (const View& view : *side) arguments.push_back({view});
    }
    XLA_DEV_ASSIGN_OR_RETURN(const Value result, Call(reducer, arguments));
    Views combined;
    result.AppendTo(combined);
    for (View& view : combined) {
      if (view.sizes.empty()) view = Broadcast(view, earlier[0].sizes, {});
    }
    return combined;
  }

  Graph& graph_;
  int64_t inlined_ = 0;
};

const Shape& StoredShape(const std::map<size_t, Shape>& stored, size_t number,
                         const Shape& logical) {
  const auto found = stored.find(number);
  return found == stored.end() ? logical : found->second;
}

}  // namespace

absl::StatusOr<Graph> Lower(const HloModule& module, const CompileOptions& options) {
  Graph graph;
  Views arrays;
  for (const Shape& shape : module.ParameterArrays()) {
    const size_t number = arrays.size();
    const View stored =
        options.constants.contains(number)
            ? graph.Constant(options.constants.at(number))
            : graph.Parameter(number, StoredShape(options.stored_parameters, number, shape));
    arrays.push_back(graph.Reshape(stored, shape.dimensions()));
  }
  Values arguments;
  auto next = arrays.cbegin();
  for (const HloInstruction* parameter : module.entry->parameters) {
    arguments.push_back(Value::Unflatten(parameter->shape, next));
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Value root, Lowering(graph).Call(*module.entry, arguments));

  arrays.clear();
  root.AppendTo(arrays);
  const std::vector<Shape> shapes = module.ResultArrays();
  for (size_t number = 0; number < arrays.size(); ++number) {
    const Shape& stored = StoredShape(options.stored_results, number, shapes[number]);
    graph.SetResult(number, Transpose(graph.Reshape(arrays[number], stored.dimensions()),
                                      MajorToMinor(stored)));
  }
  return graph;
}

}  // namespace xla_dev::compiler
