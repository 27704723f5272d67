#include "scenarios/bench/streams/module_step.h"

#include <algorithm>

#include "scenarios/bench/streams/streams.h"
#include "xla_dev/hlo/parser.h"

namespace xla_dev::bench {

namespace {

std::vector<size_t> Unmarked(const std::vector<bool>& marks) {
  std::vector<size_t> numbers;
  for (size_t i = 0; i < marks.size(); ++i) {
    if (!marks[i]) numbers.push_back(i);
  }
  return numbers;
}

std::vector<std::string> TypesOf(const std::vector<Shape>& arrays) {
  std::vector<std::string> types;
  for (const Shape& array : arrays) types.push_back(array.ToString());
  return types;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ModuleSlots>> ModuleSlots::Create(RuntimeTestbed& group,
                                                                 XlaDevice* device,
                                                                 const Params& params) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto module, ParseHlo(group.module().hlo_text));
  const ResidentState state = FindResidentState(
      {TypesOf(module->ParameterArrays()), TypesOf(module->ResultArrays()), module->donations},
      params.integer("resident"), params.word("donated") == "stay");
  auto made = std::make_unique<ModuleSlots>(
      ModuleSlots{nullptr, Unmarked(state.inputs), Unmarked(state.outputs),
                  std::vector<Slot>(streams::ChunksInFlight(params))});
  XLA_DEV_ASSIGN_OR_RETURN(made->fixture,
                           ModuleFixture::Create(group, device, module, state.inputs));
  for (int64_t chunk = 0; chunk < std::ssize(made->slots); ++chunk) {
    Slot& slot = made->slots[chunk];
    XLA_DEV_ASSIGN_OR_RETURN(slot.device_inputs,
                             made->fixture->Upload(*device, 1 - made->set(chunk)));
    for (size_t i = 0; i < state.inputs.size(); ++i) {
      if (state.inputs[i]) slot.device_inputs[i] = made->slots[0].device_inputs[i];
    }
    for (const size_t output : made->downloaded) {
      const Shape& shape = made->fixture->outputs(0)[output].shape();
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
  const Tensors& inputs = slots_.fixture->inputs(slots_.set(first_ + chunk));
  for (const size_t i : slots_.uploaded) {
    context.CopyCPUTensorToDevice(inputs[i], std::get<Tensor>(on_device[i]), new_copy());
  }
}

absl::Status ModuleStep::Compute(XlaDevice& device, int64_t chunk) {
  outputs_.clear();
  const OpValues& inputs = slots_.slot(first_ + chunk).device_inputs;
  XLA_DEV_ASSIGN_OR_RETURN(outputs_, slots_.fixture->launch().Compute(device, inputs));
  return absl::OkStatus();
}

void ModuleStep::Download(const DeviceContext& context, int64_t chunk, NewCopy new_copy) {
  if (outputs_.empty()) return;
  const Tensors& on_host = slots_.slot(first_ + chunk).host_outputs;
  for (size_t i = 0; i < on_host.size(); ++i) {
    context.CopyDeviceTensorToCPU(std::get<Tensor>(outputs_[slots_.downloaded[i]]), on_host[i],
                                  new_copy());
  }
  // With nothing to download, the chunk ends with its kernels.
  if (std::ranges::all_of(on_host, &Tensor::empty))
    context.compute_stream().OnCompletion(new_copy());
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
    const bool is_last_of_slot = i + in_flight() >= pipeline.submitted();
    const Tensors& outputs = slots_.slot(first_ + i).host_outputs;
    for (size_t output = 0; output < outputs.size(); ++output) {
      const ConstBytes kept =
          is_last_of_slot ? ConstBytes(outputs[output].bytes()) : samples_[i][output];
      XLA_DEV_RETURN_IF_ERROR(
          slots_.fixture->Verify(slots_.set(first_ + i), slots_.downloaded[output], kept));
    }
  }
  if (slots_.downloaded.size() == outputs_.size()) return absl::OkStatus();
  return slots_.fixture->VerifyOnDevice(device_, slots_.set(slots_.next_chunk - 1), outputs_);
}

}  // namespace xla_dev::bench
