#include "scenarios/bench/streams/module_step.h"

#include <algorithm>

namespace xla_dev::bench {

absl::StatusOr<std::unique_ptr<ModuleSlots>> ModuleSlots::Create(GroupContext& /*group*/,
                                                                 XlaDevice* device,
                                                                 ModuleFixture* fixture,
                                                                 size_t resident) {
  auto made = std::make_unique<ModuleSlots>(ModuleSlots{*fixture, resident});
  for (int64_t chunk = 0; chunk < kChunksInFlight; ++chunk) {
    Slot& slot = made->slots[chunk];
    XLA_DEV_ASSIGN_OR_RETURN(slot.device_inputs, fixture->Upload(*device, set(chunk + 1)));
    if (chunk > 0) {
      std::copy_n(made->slots[0].device_inputs.begin(), resident, slot.device_inputs.begin());
    }
    for (const Tensor& output : fixture->outputs(0)) {
      const Shape& shape = output.shape();
      XLA_DEV_ASSIGN_OR_RETURN(
          slot.host_outputs.emplace_back(),
          device->AllocateTensor(shape.element_type(), shape.dimensions(), Placement::kPinnedHost));
    }
  }
  return made;
}

void ModuleStep::Upload(const DeviceContext& context, int64_t chunk, NewCopy new_copy) {
  slots_.next_chunk = first_ + chunk + 1;
  const OpValues& on_device = slots_.slot(first_ + chunk).device_inputs;
  const Tensors& inputs = slots_.fixture.inputs(ModuleSlots::set(first_ + chunk));
  for (size_t i = slots_.resident; i < inputs.size(); ++i) {
    context.CopyCPUTensorToDevice(inputs[i], std::get<Tensor>(on_device[i]), new_copy());
  }
}

absl::Status ModuleStep::Compute(XlaDevice& device, int64_t chunk) {
  const OpValues& inputs = slots_.slot(first_ + chunk).device_inputs;
  XLA_DEV_ASSIGN_OR_RETURN(outputs_, slots_.fixture.launch().Compute(device, inputs));
  return absl::OkStatus();
}

void ModuleStep::Download(const DeviceContext& context, int64_t chunk, NewCopy new_copy) {
  const Tensors& on_host = slots_.slot(first_ + chunk).host_outputs;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    context.CopyDeviceTensorToCPU(std::get<Tensor>(outputs_[i]), on_host[i], new_copy());
  }
  outputs_.clear();
}

void ModuleStep::KeepSample(int64_t chunk) {
  constexpr size_t kTail = 4096;
  auto& tails = samples_.emplace_back();
  for (const Tensor& output : slots_.slot(first_ + chunk).host_outputs) {
    const ConstBytes tail = output.bytes().last(std::min(output.bytes().size(), kTail));
    tails.emplace_back(tail.begin(), tail.end());
  }
}

absl::Status ModuleStep::Verify(const Pipeline& pipeline) const {
  for (int64_t i = 0; i < pipeline.submitted(); ++i) {
    const bool is_last_of_slot = i + kChunksInFlight >= pipeline.submitted();
    const Tensors& outputs = slots_.slot(first_ + i).host_outputs;
    for (size_t output = 0; output < outputs.size(); ++output) {
      const ConstBytes kept =
          is_last_of_slot ? ConstBytes(outputs[output].bytes()) : samples_[i][output];
      XLA_DEV_RETURN_IF_ERROR(slots_.fixture.Verify(ModuleSlots::set(first_ + i), output, kept));
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::bench
