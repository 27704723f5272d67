#pragma once

#include <array>
#include <memory>
#include <vector>

#include "scenarios/bench/harness/scenario.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/jit/xla_device.h"
#include "xla_dev/shape/closeness.h"

namespace xla_dev::bench {

using Tensors = std::vector<Tensor>;

// The user's module, compiled, with two sets of inputs and the outputs that each must give.
// Runs take the sets in turn, so that what an earlier one left behind is wrong.
class ModuleFixture {
 public:
  static constexpr size_t kSets = 2;

  // Checks the first set's outputs against the evaluator, if that has the memory. The sets share
  // the inputs that are marked in `shared`.
  static absl::StatusOr<std::unique_ptr<ModuleFixture>> Create(
      RuntimeTestbed& group, XlaDevice* device, std::shared_ptr<const HloModule> module,
      const std::vector<bool>& shared);

  // What a group with such a fixture needs, when `copies` of the inputs and outputs are on the
  // device.
  static Group PlanGroup(const UserProgram& module, int64_t copies);

  LocalLaunch& launch() { return launch_; }
  const compiler::Work& work() const { return work_; }

  // For the rows of the report: what was checked, and how products of f32 were rounded.
  Params derived() const;
  // On the host; the inputs are pinned.
  const Tensors& inputs(size_t set) const { return inputs_[set]; }
  const Tensors& outputs(size_t set) const { return outputs_[set]; }

  // Of the first set's output elements.
  double ShareNotFinite() const;

  absl::StatusOr<OpValues> Upload(XlaDevice& device, size_t set) const;

  // DataLoss unless these are the set's outputs.
  absl::Status VerifyOnDevice(XlaDevice& device, size_t set, const OpValues& outputs) const;
  // `tail` is the end of that output, or all of it.
  absl::Status Verify(size_t set, size_t output, ConstBytes tail) const;

 private:
  ModuleFixture(Backend& backend, Function function)
      : cache_(backend), launch_(cache_, std::move(function)) {}

  absl::Status MakeSet(XlaDevice& device, const HloModule& module, size_t set,
                       std::span<const Literal> given, const std::vector<bool>& shared);
  absl::Status Check(const HloModule& module, size_t scratch_bytes, Calibration& calibration);

  CompilationCache cache_;
  LocalLaunch launch_;
  compiler::Work work_;
  Products products_ = Products::kExact;
  engine::ResultCheck check_;
  std::array<Tensors, kSets> inputs_;
  std::array<Tensors, kSets> outputs_;
};

}  // namespace xla_dev::bench
