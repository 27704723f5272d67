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
    ASSIGN_OR_RETURN(slot.device_inputs, fixture->Upload(*device, set(chunk + 1)));
    if (chunk > 0) {
      std::copy_n(made->slots[0].device_inputs.begin(), resident, slot.device_inputs.begin());
    }
    for (const Tensor& output : fixture->outputs(0)) {
      const Shape& shape = output.shape();
      ASSIGN_OR_RETURN(
          slot.host_outputs.emplace_back(),
          device->AllocateTensor(shape.element_type(), shape.dimensions(), Placement::kPinnedHost));
    }
  }
  return made;
}

absl::Status ModulePipeline::SubmitMany(int64_t count) {
  for (int64_t i = 0; i < count; ++i) RETURN_IF_ERROR(Submit());
  return absl::OkStatus();
}

absl::Status ModulePipeline::Submit() {
  if (std::ssize(records_) - retired_ == kChunksInFlight) Retire();
  Record& record = records_.emplace_back();
  record.chunk.submitted = Now();
  DoneCallback enqueued = Completion(record);
  enqueued(Enqueue(record, slots_.next_chunk++));
  return FirstFailure();
}

absl::Status ModulePipeline::Enqueue(Record& record, int64_t chunk) {
  ASSIGN_OR_RETURN(const auto context, device_.GetDeviceContext());
  const ModuleSlots::Slot& slot = slots_.slot(chunk);
  const Tensors& inputs = slots_.fixture.inputs(ModuleSlots::set(chunk));
  for (size_t i = slots_.resident; i < inputs.size(); ++i) {
    context->CopyCPUTensorToDevice(inputs[i], std::get<Tensor>(slot.device_inputs[i]),
                                   Completion(record));
  }
  ASSIGN_OR_RETURN(const OpValues outputs,
                   slots_.fixture.launch().Compute(device_, slot.device_inputs));
  for (size_t i = 0; i < outputs.size(); ++i) {
    context->CopyDeviceTensorToCPU(std::get<Tensor>(outputs[i]), slot.host_outputs[i],
                                   Completion(record));
  }
  return absl::OkStatus();
}

DoneCallback ModulePipeline::Completion(Record& record) {
  record.pending += 1;
  return [this, &record](const absl::Status& status) {
    failure_.Update(status);
    if (--record.pending > 0) return;
    record.chunk.finished = Now();
    record.finished.Callback()(absl::OkStatus());
  };
}

void ModulePipeline::Retire() {
  constexpr size_t kTail = 4096;
  Record& record = records_[retired_];
  record.finished.Await().IgnoreError();
  for (const Tensor& output : slots_.slot(first_ + retired_++).host_outputs) {
    const ConstBytes tail = output.bytes().last(std::min(output.bytes().size(), kTail));
    record.tails.emplace_back(tail.begin(), tail.end());
  }
}

void ModulePipeline::Drain() {
  while (retired_ < std::ssize(records_)) Retire();
}

absl::Status ModulePipeline::Verify() const {
  for (int64_t i = 0; i < std::ssize(records_); ++i) {
    const bool is_last_of_slot = i + kChunksInFlight >= std::ssize(records_);
    const Tensors& outputs = slots_.slot(first_ + i).host_outputs;
    for (size_t output = 0; output < outputs.size(); ++output) {
      const ConstBytes kept =
          is_last_of_slot ? ConstBytes(outputs[output].bytes()) : records_[i].tails[output];
      RETURN_IF_ERROR(slots_.fixture.Verify(ModuleSlots::set(first_ + i), output, kept));
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::bench
