#include "hlo/evaluator.h"

#include <algorithm>
#include <map>

#include "base/host_resources.h"
#include "base/status.h"
#include "base/units.h"
#include "hlo/evaluate_dot.h"
#include "hlo/evaluate_element.h"
#include "hlo/evaluate_movement.h"
#include "hlo/value_tree.h"
#include "shape/relayout.h"

namespace xla_dev {
namespace hlo {
namespace {

using enum HloOpcode;

// An array's elements, row-major. The instruction that gave them has their shape.
using Data = std::shared_ptr<std::byte>;
using Value = ValueTree<Data>;
using Values = std::vector<Value>;

// No value is written twice, so one may point into memory that outlives it.
Data Borrow(void* data) { return {std::shared_ptr<void>(), static_cast<std::byte*>(data)}; }

class Evaluator {
 public:
  explicit Evaluator(const EvaluatorLimits& limits)
      : limits_(limits),
        memory_(limits.memory ? *limits.memory : ReadHostResources().available_memory) {}

  absl::StatusOr<std::vector<Literal>> Run(const HloModule& module,
                                           std::span<const Literal> literals) {
    Value::Arrays arrays;
    for (const Literal& literal : literals) {
      ASSIGN_OR_RETURN(arrays.emplace_back(), InRowMajor(literal));
    }
    Values arguments;
    auto next = arrays.cbegin();
    for (const HloInstruction* parameter : module.entry->parameters) {
      arguments.push_back(Value::Unflatten(parameter->shape, next));
    }
    ASSIGN_OR_RETURN(const Value root, Call(*module.entry, arguments));

    arrays.clear();
    root.AppendTo(arrays);
    std::vector<Literal> results;
    for (const Shape& shape : module.ResultArrays()) {
      RETURN_IF_ERROR(CheckRoom(static_cast<int64_t>(shape.byte_size())));
      used_ += static_cast<int64_t>(shape.byte_size());
      ASSIGN_OR_RETURN(Literal result, Literal::Create(shape));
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
    ASSIGN_OR_RETURN(Data data, Allocate(row_major.byte_size()));
    RelayoutArray(array.shape(), array.bytes(), row_major, {data.get(), row_major.byte_size()});
    return data;
  }

  absl::StatusOr<Value> Call(const HloComputation& computation, const Values& arguments) {
    std::vector<size_t>& last_uses = last_uses_[&computation];
    if (last_uses.empty()) last_uses = computation.LastUses();
    RETURN_IF_ERROR(CheckTime());

    Values values(computation.instructions.size());
    Values operands;
    for (const HloInstruction& instruction : computation.instructions) {
      const size_t here = instruction.position;
      if (last_uses[here] == HloComputation::kNeverUsed) continue;
      operands.clear();
      for (const HloInstruction* operand : instruction.operands)
        operands.push_back(values[operand->position]);
      for (const HloInstruction* operand : instruction.operands) {
        if (last_uses[operand->position] == here) values[operand->position] = {};
      }
      if (instruction.opcode == kParameter) {
        values[here] = arguments[instruction.attributes().number];
      } else {
        ASSIGN_OR_RETURN(values[here], Execute(instruction, operands));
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
        return Call(instruction.called(), operands);
      case kConditional:
        return Conditional(instruction, operands);
      case kConstant:
        return Constant(*instruction.attributes().constant);
      case kGetTupleElement:
        return (*operands[0].elements)[instruction.attributes().number];
      case kReduce:
        return Reduce(instruction, operands);
      case kTuple:
        return Value::Tuple(operands);
      case kWhile:
        return While(instruction, operands);
      default: {
        Value result;
        ASSIGN_OR_RETURN(result.array, Allocate(instruction.shape.byte_size()));
        if (instruction.shape.element_count() == 0) return result;
        RETURN_IF_ERROR(Fill(instruction, AsArrays(instruction, operands),
                             {&instruction.shape, result.array.get()}));
        return result;
      }
    }
  }

  static std::vector<ArrayRef> AsArrays(const HloInstruction& instruction, const Values& operands) {
    std::vector<ArrayRef> arrays(operands.size());
    for (size_t i = 0; i < arrays.size(); ++i)
      arrays[i] = {&instruction.operand_shape(i), operands[i].array.get()};
    return arrays;
  }

  absl::Status Fill(const HloInstruction& instruction, const std::vector<ArrayRef>& operands,
                    ArrayRef result) {
    if (instruction.opcode == kDot) {
      RETURN_IF_ERROR(CheckRoom(DotScratchBytes(operands[0], operands[1])));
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
        for (size_t i = 0; i < operands.size(); ++i)
          elements[i] = operands[i].Get(operands[i].count() == 1 ? 0 : at);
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
      ASSIGN_OR_RETURN(const Value goes_on, Call(loop.called(0), state));
      if (*goes_on.array == std::byte{0}) return state[0];
      ASSIGN_OR_RETURN(state[0], Call(loop.called(1), state));
    }
  }

  absl::StatusOr<Value> Reduce(const HloInstruction& reduce, const Values& operands) {
    const std::vector<ArrayRef> arrays = AsArrays(reduce, operands);
    const size_t count = arrays.size() / 2;
    const Dimensions kept = OtherAxes(arrays[0].sizes().size(), reduce.attributes().dimensions);
    const Dimensions folded = OtherAxes(arrays[0].sizes().size(), kept);
    const Dimensions result_sizes = Pick(arrays[0].sizes(), kept);
    Values results(count);
    for (size_t i = 0; i < count; ++i) {
      ASSIGN_OR_RETURN(results[i].array,
                       Allocate(Product(result_sizes) * ByteWidth(arrays[i].type())));
    }

    const Dimensions sizes = Pick(arrays[0].sizes(), folded);
    Affine run = Along(arrays[0].positions(), folded);
    std::vector<Bits> totals(count);
    absl::Status status;
    ForEachIndex(result_sizes, Along(arrays[0].positions(), kept), RowMajorPositions(result_sizes),
                 [&](int64_t start, int64_t into) {
                   run.offset = start;
                   for (size_t i = 0; i < count; ++i) totals[i] = arrays[count + i].Get(0);
                   if (status.ok()) status = Fold(reduce.called(), arrays, sizes, run, totals);
                   for (size_t i = 0; i < count; ++i) {
                     StoreElement(results[i].array.get(), ByteWidth(arrays[i].type()), into,
                                  totals[i]);
                   }
                 });
    RETURN_IF_ERROR(status);
    return count == 1 ? results[0] : Value::Tuple(std::move(results));
  }

  // Combines `totals` with the elements along `run`, from first to last.
  absl::Status Fold(const HloComputation& reducer, const std::vector<ArrayRef>& arrays,
                    const Dimensions& sizes, const Affine& run, std::vector<Bits>& totals) {
    const auto for_each = [&](const auto& visit) {
      ForEachIndex(sizes, run, run, [&](int64_t at, int64_t) { visit(at); });
    };
    const std::optional<HloOpcode> simple = reducer.AsSimpleReducer();
    const PrimitiveType type = arrays[0].type();
    absl::Status status;
    if (IsFloat(type) && (simple == kAdd || simple == kMultiply)) {
      // XLA promises no order, so the reference is the nearest to exact.
      long double total = ToDouble(type, totals[0]);
      for_each([&](int64_t at) {
        const double element = ToDouble(type, arrays[0].Get(at));
        total = simple == kAdd ? total + element : total * element;
      });
      totals[0] = FromDouble(type, static_cast<double>(total));
    } else if (simple) {
      for_each([&](int64_t at) {
        totals[0] = EvaluateElement(*reducer.root, {totals[0], arrays[0].Get(at)});
      });
    } else {
      for_each([&](int64_t at) {
        if (status.ok()) status = Combine(reducer, arrays, at, totals);
      });
    }
    return status;
  }

  absl::Status Combine(const HloComputation& reducer, const std::vector<ArrayRef>& arrays,
                       int64_t at, std::vector<Bits>& totals) {
    const size_t count = totals.size();
    std::vector<Bits> scalars = totals;
    for (size_t i = 0; i < count; ++i) scalars.push_back(arrays[i].Get(at));
    Values arguments;
    for (Bits& scalar : scalars) arguments.push_back({Borrow(&scalar)});
    ASSIGN_OR_RETURN(const Value combined, Call(reducer, arguments));
    for (size_t i = 0; i < count; ++i) {
      const Value& total = count == 1 ? combined : (*combined.elements)[i];
      totals[i] = LoadElement(total.array.get(), ByteWidth(arrays[i].type()), 0);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Data> Allocate(size_t size) {
    const auto bytes = static_cast<int64_t>(size);
    RETURN_IF_ERROR(CheckRoom(bytes));
    auto* const data = new (std::nothrow) std::byte[size];
    if (data == nullptr)
      return ResourceExhausted("cannot allocate {} to evaluate", FormatBytes(bytes));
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
  std::map<const HloComputation*, std::vector<size_t>> last_uses_;
};

}  // namespace
}  // namespace hlo

absl::StatusOr<std::vector<Literal>> Evaluate(const HloModule& module,
                                              std::span<const Literal> arguments,
                                              const EvaluatorLimits& limits) {
  std::vector<Shape> shapes;
  for (const Literal& argument : arguments) shapes.push_back(argument.shape());
  RETURN_IF_ERROR(CheckArguments(module, shapes));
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
