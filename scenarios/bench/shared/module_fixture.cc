#include "scenarios/bench/shared/module_fixture.h"

#include <algorithm>

#include "scenarios/bench/harness/survey.h"
#include "scenarios/bench/shared/queries.h"
#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/units.h"
#include "xla_dev/hlo/check_results.h"
#include "xla_dev/shape/random_literal.h"

namespace xla_dev::bench {
namespace {

std::vector<Literal> AsLiterals(const Tensors& tensors) {
  std::vector<Literal> literals;
  for (const Tensor& tensor : tensors) literals.push_back(*tensor.AsLiteral(tensor.shape()));
  return literals;
}

// The second set moves the user's rows on by one: the same values, but other results.
absl::StatusOr<Literal> InputOfSet(const Literal& given, const Shape& shape, size_t set) {
  XLA_DEV_ASSIGN_OR_RETURN(Literal input, given.Relayout(shape));
  if (set == 0 || shape.rank() == 0 || shape.element_count() == 0) return input;
  std::ranges::rotate(input.bytes(),
                      input.bytes().begin() + std::ssize(input.bytes()) / shape.dimensions()[0]);
  return input;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ModuleFixture>> ModuleFixture::Create(
    RuntimeTestbed& group, XlaDevice* device, std::shared_ptr<const HloModule> module,
    const std::vector<bool>& shared) {
  XLA_DEV_ASSIGN_OR_RETURN(const compiler::Schedule schedule, MakeSchedule(*module));
  std::unique_ptr<ModuleFixture> fixture(
      new ModuleFixture(group.backend(), Function::FromModule(module)));
  fixture->work_ = CountWork(schedule);
  XLA_DEV_ASSIGN_OR_RETURN(Compiler* const compiler,
                           group.backend().compiler(group.executor().ordinal()));
  XLA_DEV_ASSIGN_OR_RETURN(const bool tf32, compiler->UsesTf32(schedule));
  if (tf32) fixture->products_ = Products::kTf32;
  std::vector<Literal> given;
  if (const std::vector<std::string>& files = group.module().input_files; !files.empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(given, ReadInputs(*module, files));
  }
  for (size_t set = 0; set < kSets; ++set) {
    XLA_DEV_RETURN_IF_ERROR(
        ExplainUncompiled(fixture->MakeSet(*device, *module, set, given, shared)));
  }
  XLA_DEV_RETURN_IF_ERROR(fixture->Check(*module, schedule.scratch_bytes, group.calibration()));
  return fixture;
}

// The evaluator is slow, so it is skipped if an earlier process has checked the very same outputs.
absl::Status ModuleFixture::Check(const HloModule& module, size_t scratch_bytes,
                                  Calibration& calibration) {
  const int64_t fingerprint = Fingerprint(AsLiterals(outputs_[0]));
  if (!calibration.contains("outputs") || calibration["outputs"] != fingerprint) {
    // The evaluator holds every intermediate array in full, where compiled code may hold none.
    const int64_t in_and_out =
        TotalBytes(module.ParameterArrays()) + TotalBytes(module.ResultArrays());
    const int64_t room = std::min(kGiB + 8 * (in_and_out + static_cast<int64_t>(scratch_bytes)),
                                  ReadHostResources().available_memory);
    const absl::StatusOr<Doubts> doubts =
        CheckResults(module, AsLiterals(inputs_[0]), AsLiterals(outputs_[0]), {.memory = room},
                     std::vector(outputs_[0].size(), products_));
    if (!absl::IsResourceExhausted(doubts.status())) XLA_DEV_RETURN_IF_ERROR(doubts.status());
    calibration["outputs"] = fingerprint;
    SaveCheck({doubts.ok() ? "evaluator" : "", doubts.value_or(Doubts())}, "check", calibration);
  }
  check_ = *LoadCheck("check", calibration);
  return absl::OkStatus();
}

Params ModuleFixture::derived() const {
  Params params = CheckParams(check_);
  params.list.push_back(Word("f32_products", products_ == Products::kTf32 ? "tf32" : "f32"));
  return params;
}

absl::Status ModuleFixture::MakeSet(XlaDevice& device, const HloModule& module, size_t set,
                                    std::span<const Literal> given,
                                    const std::vector<bool>& shared) {
  Tensors& inputs = inputs_[set];
  for (const Shape& shape : module.ParameterArrays()) {
    const size_t i = inputs.size();
    if (set > 0 && i < shared.size() && shared[i]) {
      inputs.push_back(inputs_[0][i]);
      continue;
    }
    XLA_DEV_ASSIGN_OR_RETURN(const Literal values, given.empty()
                                                       ? RandomLiteral(shape, kSets * i + set)
                                                       : InputOfSet(given[i], shape, set));
    XLA_DEV_ASSIGN_OR_RETURN(
        inputs.emplace_back(),
        device.AllocateTensor(shape.element_type(), shape.dimensions(), Placement::kPinnedHost));
    std::ranges::copy(values.bytes(), inputs.back().bytes().begin());
  }
  XLA_DEV_ASSIGN_OR_RETURN(const OpValues uploaded, Upload(device, set));
  XLA_DEV_ASSIGN_OR_RETURN(const OpValues outputs, launch_.Compute(device, uploaded));
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  for (const OpValue& output : outputs) {
    XLA_DEV_ASSIGN_OR_RETURN(outputs_[set].emplace_back(),
                             context->ToHost(std::get<Tensor>(output)));
  }
  return absl::OkStatus();
}

Group ModuleFixture::PlanGroup(const UserProgram& module, int64_t copies) {
  const engine::ProgramSurvey& survey = module.survey;
  const int64_t in_and_out = survey.input_bytes + survey.result_bytes;
  return {.device_bytes = (copies - 1) * in_and_out + survey.device_bytes,
          .host_bytes = (copies + int64_t{kSets}) * in_and_out,
          .user_chose_size = true,
          .long_turn = survey.compile_time + survey.step_time,
          .programs = {&module}};
}

double ModuleFixture::ShareNotFinite() const {
  return xla_dev::ShareNotFinite(AsLiterals(outputs_[0]));
}

absl::StatusOr<OpValues> ModuleFixture::Upload(XlaDevice& device, size_t set) const {
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  OpValues uploaded;
  for (const Tensor& input : inputs_[set]) {
    XLA_DEV_ASSIGN_OR_RETURN(uploaded.emplace_back(), context->ToDevice(input));
  }
  return uploaded;
}

absl::Status ModuleFixture::VerifyOnDevice(XlaDevice& device, size_t set,
                                           const OpValues& outputs) const {
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  for (size_t i = 0; i < outputs.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Tensor on_host, context->ToHost(std::get<Tensor>(outputs[i])));
    XLA_DEV_RETURN_IF_ERROR(Verify(set, i, on_host.bytes()));
  }
  return absl::OkStatus();
}

absl::Status ModuleFixture::Verify(size_t set, size_t output, ConstBytes tail) const {
  const Tensor& expected = outputs_[set][output];
  const PrimitiveType type = expected.shape().element_type();
  // A tolerance is needed, since cuBLAS does not promise the same bits on different streams.
  const Deviation deviation =
      FindDeviation(type, expected.bytes().last(tail.size()), tail, Tolerance(type, products_));
  if (deviation.count == 0) return absl::OkStatus();
  return DataLoss("result {} differs from an earlier run's: in its last {} bytes, {}", output,
                  tail.size(), deviation.first);
}

}  // namespace xla_dev::bench
