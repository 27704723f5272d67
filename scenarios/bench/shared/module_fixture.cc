#include "scenarios/bench/shared/module_fixture.h"

#include <algorithm>
#include <cmath>

#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/units.h"
#include "xla_dev/hlo/check_results.h"
#include "xla_dev/hlo/parser.h"
#include "xla_dev/shape/closeness.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/shape/random_literal.h"

namespace xla_dev::bench {
namespace {

std::vector<Literal> AsLiterals(const Tensors& tensors) {
  std::vector<Literal> literals;
  for (const Tensor& tensor : tensors) literals.push_back(*tensor.AsLiteral(tensor.shape()));
  return literals;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ModuleFixture>> ModuleFixture::Create(GroupContext& group,
                                                                     XlaDevice* device,
                                                                     size_t resident) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::shared_ptr<const HloModule> module, ParseHlo(group.hlo()));
  XLA_DEV_ASSIGN_OR_RETURN(const compiler::Schedule schedule, MakeSchedule(*module));
  std::unique_ptr<ModuleFixture> fixture(
      new ModuleFixture(group.backend(), Function::FromModule(module)));
  fixture->work_ = CountWork(schedule);
  for (size_t set = 0; set < kSets; ++set) {
    XLA_DEV_RETURN_IF_ERROR(ExplainUncompiled(fixture->MakeSet(*device, *module, set, resident)));
  }
  // The evaluator holds every intermediate array in full, where compiled code may hold none.
  const int64_t in_and_out =
      TotalBytes(module->ParameterArrays()) + TotalBytes(module->ResultArrays());
  const int64_t room =
      std::min(kGiB + 8 * (in_and_out + static_cast<int64_t>(schedule.scratch_bytes)),
               ReadHostResources().available_memory);
  const absl::Status checked = CheckResults(*module, AsLiterals(fixture->inputs_[0]),
                                            AsLiterals(fixture->outputs_[0]), {.memory = room});
  fixture->was_evaluated_ = !absl::IsResourceExhausted(checked);
  if (fixture->was_evaluated_) XLA_DEV_RETURN_IF_ERROR(checked);
  return fixture;
}

absl::Status ModuleFixture::MakeSet(XlaDevice& device, const HloModule& module, size_t set,
                                    size_t resident) {
  Tensors& inputs = inputs_[set];
  if (set > 0) {
    inputs.assign(inputs_[0].begin(), inputs_[0].begin() + static_cast<ptrdiff_t>(resident));
  }
  const std::vector<Shape> parameters = module.ParameterArrays();
  for (const Shape& shape : std::span(parameters).subspan(inputs.size())) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal random,
                             RandomLiteral(shape, kSets * inputs.size() + set));
    XLA_DEV_ASSIGN_OR_RETURN(
        inputs.emplace_back(),
        device.AllocateTensor(shape.element_type(), shape.dimensions(), Placement::kPinnedHost));
    std::ranges::copy(random.bytes(), inputs.back().bytes().begin());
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

Group ModuleFixture::PlanGroup(const UserModule& module, int64_t copies) {
  const int64_t in_and_out = module.parameter_bytes + module.result_bytes;
  // Generous, for the evaluator and for a compiler that takes its time over each kernel.
  const double turn = 2 * module.work.flops + static_cast<double>(module.steps) * 20 * kMillisecond;
  return {.device_bytes = copies * in_and_out + module.scratch_bytes,
          .host_bytes = (copies + int64_t{kSets}) * in_and_out,
          .user_chose_size = true,
          .long_turn = static_cast<Nanos>(std::min(turn, 1e15)),
          .module = &module};
}

double ModuleFixture::ShareNotFinite() const {
  int64_t all = 0;
  int64_t not_finite = 0;
  for (const Tensor& output : outputs_[0]) {
    const PrimitiveType type = output.shape().element_type();
    for (int64_t i = 0; i < output.shape().element_count(); ++i, ++all) {
      not_finite +=
          std::isfinite(ToDouble(type, LoadElement(output.bytes().data(), ByteWidth(type), i))) ? 0
                                                                                                : 1;
    }
  }
  return static_cast<double>(not_finite) / static_cast<double>(all);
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
  // Not bit for bit: cuBLAS does not promise that across streams.
  const Deviation deviation =
      FindDeviation(type, expected.bytes().last(tail.size()), tail, Tolerance(type));
  if (deviation.count == 0) return absl::OkStatus();
  return DataLoss("result {} differs from an earlier run's: in its last {} bytes, {}", output,
                  tail.size(), deviation.first);
}

}  // namespace xla_dev::bench
