#include <vector>

#include "xla_dev/hlo/evaluate_ops.h"

namespace xla_dev::hlo {
namespace {

// One window's elements.
struct Run {
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    ForEachIndex(sizes, positions, positions, [&](int64_t at, int64_t) { visit(at); });
  }

  Dimensions sizes;
  Affine positions;
};

Bits FoldSimply(const HloInstruction& operation, ArrayRef array, const Run& run, Bits start) {
  const bool adds = operation.opcode == HloOpcode::kAdd;
  if (!IsFloat(array.type()) || (!adds && operation.opcode != HloOpcode::kMultiply)) {
    run.ForEach([&](int64_t at) { start = EvaluateElement(operation, {start, array.Get(at)}); });
    return start;
  }
  // XLA promises no order, so the reference is the nearest to exact.
  long double total = ToDouble(array.type(), start);
  run.ForEach([&](int64_t at) {
    const double element = ToDouble(array.type(), array.Get(at));
    total = adds ? total + element : total * element;
  });
  return FromDouble(array.type(), static_cast<double>(total));
}

}  // namespace

absl::Status EvaluateReduce(const Windows& windows, const HloComputation& reducer,
                            std::span<const ArrayRef> operands, std::span<const ArrayRef> results,
                            CallReducer call, absl::FunctionRef<absl::Status()> may_go_on) {
  const Dimensions kept = OtherAxes(windows.sizes.size(), windows.reduced);
  const Dimensions folded = OtherAxes(windows.sizes.size(), kept);
  Run run{Pick(windows.sizes, folded), Along(windows.positions, folded)};
  const bool is_simple = reducer.AsSimpleReducer().has_value();
  const size_t count = results.size();
  std::vector<Bits> scalars(2 * count);
  absl::Status status;

  const auto combine = [&](int64_t at) {
    for (size_t i = 0; i < count; ++i) scalars[count + i] = operands[i].Get(at);
    if (status.ok()) status = call(scalars);
  };
  const auto fold = [&](int64_t start, int64_t into) {
    status.Update(may_go_on());
    if (!status.ok()) return;
    run.positions.offset = start;
    for (size_t i = 0; i < count; ++i) scalars[i] = operands[count + i].Get(0);
    if (is_simple) {
      scalars[0] = FoldSimply(*reducer.root, operands[0], run, scalars[0]);
    } else {
      run.ForEach(combine);
    }
    for (size_t i = 0; i < count; ++i) results[i].Set(into, scalars[i]);
  };
  ForEachIndex(results[0].sizes(), Along(windows.positions, kept), results[0].positions(), fold);
  return status;
}

}  // namespace xla_dev::hlo
