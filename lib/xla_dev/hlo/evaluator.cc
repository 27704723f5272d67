#include "xla_dev/hlo/evaluator.h"

#include <algorithm>
#include <map>
#include <utility>

#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"
#include "xla_dev/hlo/evaluate_ops.h"
#include "xla_dev/hlo/value_tree.h"
#include "xla_dev/shape/relayout.h"

namespace xla_dev {
namespace hlo {
namespace {

using enum HloOpcode;

// An array's elements, row-major. The instruction that gave them has their shape.
using Data = std::shared_ptr<std::byte>;
using Value = ValueTree<Data>;
using Values = std::vector<Value>;

// Only an array with a single owner is written twice, so a value may borrow memory that outlives
// it.
Data Borrow(void* data) { return {std::shared_ptr<void>(), static_cast<std::byte*>(data)}; }

// The instructions that the root needs. A parameter's tuple is taken apart first, so that it does
// not keep alive an array that could be updated in place.
struct Order {
  explicit Order(const HloComputation& computation) : last_users(computation.instructions.size()) {
    const std::vector<size_t> last_uses = computation.LastUses();
    for (const HloInstruction& instruction : computation.instructions) {
      if (last_uses[instruction.position] != HloComputation::kNeverUsed)
        instructions.push_back(&instruction);
    }
    std::ranges::stable_partition(instructions, [](const HloInstruction* one) {
      return one->opcode == kParameter ||
             (one->opcode == kGetTupleElement && one->operands[0]->opcode == kParameter);
    });
    for (const HloInstruction* instruction : instructions) {
      for (const HloInstruction* operand : instruction->operands)
        last_users[operand->position] = instruction;
    }
  }

  std::vector<const HloInstruction*> instructions;
  std::vector<const HloInstruction*> last_users;  // By position.
};

class Evaluator {
 public:
  explicit Evaluator(const EvaluatorLimits& limits)
      : limits_(limits),
        memory_(limits.memory ? *limits.memory : ReadHostResources().available_memory) {}

  absl::StatusOr<std::vector<Literal>> Run(const HloModule& module,
                                           std::span<const Literal> literals) {
    Value::Arrays arrays;
    for (const Literal& literal : literals) {
      XLA_DEV_ASSIGN_OR_RETURN(arrays.emplace_back(), InRowMajor(literal));
    }
    Values arguments;
    auto next = arrays.cbegin();
    for (const HloInstruction* parameter : module.entry->parameters) {
      arguments.push_back(Value::Unflatten(parameter->shape, next));
    }
    XLA_DEV_ASSIGN_OR_RETURN(const Value root, Call(*module.entry, arguments));

    arrays.clear();
    root.AppendTo(arrays);
    std::vector<Literal> results;
    for (const Shape& shape : module.ResultArrays()) {
      XLA_DEV_RETURN_IF_ERROR(CheckRoom(static_cast<int64_t>(shape.byte_size())));
      used_ += static_cast<int64_t>(shape.byte_size());
      XLA_DEV_ASSIGN_OR_RETURN(Literal result, Literal::Create(shape));
      std::copy_n(arrays[results.size()].get(), shape.byte_size(), result.bytes().data());
      arrays[results.size()] = {};
      results.push_back(std::move(result));
    }
    return results;
  }

 private:
  absl::StatusOr<Data> InRowMajor(const Literal& array) {
    const Shape row_major = array.shape().Leaves().front();
    if (SameElementOrder(array.shape(), row_major)) return Borrow(array.bytes().data());
    XLA_DEV_ASSIGN_OR_RETURN(Data data, Allocate(row_major.byte_size()));
    RelayoutArray(array.shape(), array.bytes(), row_major, {data.get(), row_major.byte_size()});
    return data;
  }

  absl::StatusOr<Value> Call(const HloComputation& computation, Values arguments) {
    const Order& order = orders_.try_emplace(&computation, computation).first->second;
    XLA_DEV_RETURN_IF_ERROR(CheckTime());
    Values values(computation.instructions.size());
    Values operands;
    for (const HloInstruction* instruction : order.instructions) {
      operands.clear();
      for (const HloInstruction* operand : instruction->operands)
        operands.push_back(values[operand->position]);
      for (const HloInstruction* operand : instruction->operands) {
        if (order.last_users[operand->position] == instruction) values[operand->position] = {};
      }
      if (instruction->opcode == kParameter) {
        values[instruction->position] = std::move(arguments[instruction->attributes().number]);
      } else {
        XLA_DEV_ASSIGN_OR_RETURN(values[instruction->position], Execute(*instruction, operands));
      }
    }
    return values[computation.root->position];
  }

  absl::StatusOr<Value> Execute(const HloInstruction& instruction, Values& operands) {
    switch (instruction.opcode) {
      case kBitcastConvert:
      case kCopy:
      case kReshape:
        return operands[0];
      case kCall:
      case kFusion:
        return Call(instruction.called(), std::move(operands));
      case kConditional:
        return Conditional(instruction, operands);
      case kConstant:
        return Constant(*instruction.attributes().constant);
      case kGetTupleElement:
        return (*operands[0].elements)[instruction.attributes().number];
      case kReduce:
        return Reduce(instruction, operands);
      case kReduceWindow:
        return ReduceWindow(instruction, operands);
      case kTuple:
        return Value::Tuple(operands);
      case kWhile:
        return While(instruction, operands);
      default: {
        Value result;
        // A loop that updates one row a step would otherwise copy all the rows each time.
        const bool in_place =
            instruction.opcode == kDynamicUpdateSlice && operands[0].array.use_count() == 1;
        XLA_DEV_ASSIGN_OR_RETURN(
            result.array, in_place ? operands[0].array : Allocate(instruction.shape.byte_size()));
        if (instruction.shape.element_count() == 0) return result;
        XLA_DEV_RETURN_IF_ERROR(Fill(instruction, AsArrays(instruction, operands),
                                     {&instruction.shape, result.array.get()}));
        return result;
      }
    }
  }

  static std::vector<ArrayRef> AsArrays(const HloInstruction& instruction, const Values& operands) {
    std::vector<ArrayRef> arrays(operands.size());
    for (size_t i = 0; i < arrays.size(); ++i) {
      arrays[i] = {&instruction.operand_shape(i), operands[i].array.get()};
    }
    return arrays;
  }

  absl::Status Fill(const HloInstruction& instruction, const std::vector<ArrayRef>& operands,
                    ArrayRef result) {
    if (instruction.opcode == kDot) {
      XLA_DEV_RETURN_IF_ERROR(CheckRoom(DotScratchBytes(operands[0], operands[1])));
      return EvaluateDot(instruction.attributes().dot, operands[0], operands[1], result,
                         [&] { return CheckTime(); });
    }
    if (instruction.opcode == kIota) {
      const int64_t axis = instruction.attributes().number;
      const int64_t stride = result.positions().strides[axis];
      for (int64_t at = 0; at < result.count(); ++at) {
        result.Set(at, ConvertElement(PrimitiveType::kS64, result.type(),
                                      at / stride % result.sizes()[axis]));
      }
    } else if (IsElementwise(instruction.opcode)) {
      std::array<Bits, 3> elements{};
      for (int64_t at = 0; at < result.count(); ++at) {
        for (size_t i = 0; i < operands.size(); ++i) {
          elements[i] = operands[i].Get(operands[i].count() == 1 ? 0 : at);
        }
        result.Set(at, EvaluateElement(instruction, elements));
      }
    } else {
      EvaluateMovement(instruction, operands, result);
    }
    return result.count() > 1 ? CheckTime() : absl::OkStatus();
  }

  static Value Constant(const Literal& literal) {
    Value::Arrays arrays;
    const auto nodes = literal.shape().Nodes();
    for (size_t node = 0; node < nodes.size(); ++node) {
      if (nodes[node]->is_array()) arrays.push_back(Borrow(literal.bytes(node).data()));
    }
    return Value::Of(literal.shape(), arrays);
  }

  absl::StatusOr<Value> Conditional(const HloInstruction& conditional, const Values& operands) {
    const ArrayRef index{&conditional.operand_shape(0), operands[0].array.get()};
    // An index out of range, a negative one too, picks the last branch.
    const size_t branch = index.type() == PrimitiveType::kPred
                              ? index.Get(0) == 0
                              : std::min(index.Get(0), operands.size() - 2);
    return Call(conditional.called(branch), {operands[branch + 1]});
  }

  absl::StatusOr<Value> While(const HloInstruction& loop, Values& state) {
    while (true) {
      XLA_DEV_ASSIGN_OR_RETURN(const Value goes_on, Call(loop.called(0), state));
      if (*goes_on.array == std::byte{0}) return state[0];
      XLA_DEV_ASSIGN_OR_RETURN(Value next, Call(loop.called(1), std::exchange(state, {})));
      state.push_back(std::move(next));
    }
  }

  absl::StatusOr<Value> Reduce(const HloInstruction& reduce, const Values& operands) {
    const std::vector<ArrayRef> arrays = AsArrays(reduce, operands);
    return ReduceOver({arrays[0].sizes(), reduce.attributes().dimensions, arrays[0].positions()},
                      reduce, arrays);
  }

  absl::StatusOr<Value> ReduceWindow(const HloInstruction& reduce, const Values& operands) {
    std::vector<ArrayRef> arrays = AsArrays(reduce, operands);
    const size_t count = arrays.size() / 2;
    const Dimensions sizes = ApplyPadding(arrays[0].sizes(), reduce.attributes().padding).sizes;
    std::vector<std::pair<Shape, Data>> padded(count);
    for (size_t i = 0; i < count; ++i) {
      auto& [shape, data] = padded[i];
      shape = *Shape::Array(arrays[i].type(), sizes);
      XLA_DEV_ASSIGN_OR_RETURN(data, Allocate(shape.byte_size()));
      EvaluatePad(reduce.attributes().padding, arrays[i], arrays[count + i], {&shape, data.get()});
      arrays[i] = {&shape, data.get()};
    }
    return ReduceOver(WindowsOf(reduce, sizes), reduce, arrays);
  }

  absl::StatusOr<Value> ReduceOver(const Windows& windows, const HloInstruction& reduce,
                                   const std::vector<ArrayRef>& operands) {
    const std::vector<Shape> shapes = reduce.shape.Leaves();
    Value::Arrays arrays;
    std::vector<ArrayRef> results;
    for (const Shape& shape : shapes) {
      XLA_DEV_ASSIGN_OR_RETURN(arrays.emplace_back(), Allocate(shape.byte_size()));
      results.push_back({&shape, arrays.back().get()});
    }
    const auto call = [&](std::span<Bits> scalars) -> absl::Status {
      std::vector<Bits> before(scalars.begin(), scalars.end());  // A total may be a parameter.
      Values arguments;
      for (Bits& scalar : before) arguments.push_back({Borrow(&scalar)});
      XLA_DEV_ASSIGN_OR_RETURN(const Value combined, Call(reduce.called(), arguments));
      for (size_t i = 0; i < shapes.size(); ++i) {
        const Value& total = combined.elements ? (*combined.elements)[i] : combined;
        scalars[i] = LoadElement(total.array.get(), ByteWidth(shapes[i].element_type()), 0);
      }
      return absl::OkStatus();
    };
    XLA_DEV_RETURN_IF_ERROR(EvaluateReduce(windows, reduce.called(), operands, results, call,
                                           [&] { return CheckTime(); }));
    return Value::Of(reduce.shape, arrays);
  }

  absl::StatusOr<Data> Allocate(size_t size) {
    const auto bytes = static_cast<int64_t>(size);
    XLA_DEV_RETURN_IF_ERROR(CheckRoom(bytes));
    auto* const data = new (std::nothrow) std::byte[size];
    if (data == nullptr) {
      return ResourceExhausted("cannot allocate {} to evaluate", FormatBytes(bytes));
    }
    used_ += bytes;
    return Data(data, [this, bytes](const std::byte* freed) {
      delete[] freed;
      used_ -= bytes;
    });
  }

  absl::Status CheckRoom(int64_t bytes) const {
    if (bytes <= memory_ - used_) return absl::OkStatus();
    return ResourceExhausted("evaluating needs at least {} of memory, and the limit is {}",
                             FormatBytes(used_ + bytes), FormatBytes(memory_));
  }

  absl::Status CheckTime() const {
    if (!limits_.time || Now() - start_ < *limits_.time) return absl::OkStatus();
    return DeadlineExceeded("evaluating timed out after {}",
                            FormatDuration(static_cast<double>(*limits_.time)));
  }

  const EvaluatorLimits& limits_;
  const int64_t memory_;
  const Nanos start_ = Now();
  int64_t used_ = 0;
  std::map<const HloComputation*, Order> orders_;
};

}  // namespace
}  // namespace hlo

absl::StatusOr<std::vector<Literal>> Evaluate(const HloModule& module,
                                              std::span<const Literal> arguments,
                                              const EvaluatorLimits& limits) {
  std::vector<Shape> shapes;
  for (const Literal& argument : arguments) shapes.push_back(argument.shape());
  XLA_DEV_RETURN_IF_ERROR(CheckArguments(module, shapes));
  return hlo::Evaluator(limits).Run(module, arguments);
}

absl::Status CheckArguments(const HloModule& module, std::span<const Shape> arguments) {
  const std::vector<Shape> parameters = module.ParameterArrays();
  if (arguments.size() != parameters.size()) {
    return InvalidArgument("{} takes {} arguments, not {}", module.name, parameters.size(),
                           arguments.size());
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (arguments[i].IsCompatibleWith(parameters[i])) continue;
    return InvalidArgument("argument {} of {} must be {}, not {}", i, module.name,
                           parameters[i].ToStringWithoutLayout(),
                           arguments[i].ToStringWithoutLayout());
  }
  return absl::OkStatus();
}

}  // namespace xla_dev
