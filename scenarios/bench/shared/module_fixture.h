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

// The user's module, compiled, with two sets of inputs and the outputs that each must give. Runs
// take the sets in turn, so that outputs left by an earlier run cannot pass.
class ModuleFixture {
 public:
  static constexpr size_t kSets = 2;

  // Checks the first set's outputs against the evaluator, if there is memory for it. The sets share
  // the inputs that are marked in `shared`.
  static absl::StatusOr<std::unique_ptr<ModuleFixture>> Create(
      RuntimeTestbed& group, XlaDevice* device, std::shared_ptr<const HloModule> module,
      const std::vector<bool>& shared);

  // A group with room for the fixture, and for `copies` of the inputs and outputs on the device.
  static Group PlanGroup(const UserProgram& module, int64_t copies);

  LocalLaunch& launch() { return launch_; }
  const compiler::Work& work() const { return work_; }

  // For the rows of the report: what was checked, and how products of f32 were rounded.
  Params derived() const;
  // Both are on the host. The inputs are pinned.
  const Tensors& inputs(size_t set) const { return inputs_[set]; }
  const Tensors& outputs(size_t set) const { return outputs_[set]; }

  // The share of the first set's output elements that are infinite or NaN.
  double ShareNotFinite() const;

  absl::StatusOr<OpValues> Upload(XlaDevice& device, size_t set) const;

  // DataLoss unless these are the set's outputs.
  absl::Status VerifyOnDevice(XlaDevice& device, size_t set, const OpValues& outputs) const;
  // DataLoss unless `tail` matches the end of that output. It may be the whole output.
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
