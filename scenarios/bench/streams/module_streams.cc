// The scenario `streams`, with the user's module as its kernel.

#include <absl/cleanup/cleanup.h>

#include "scenarios/bench/streams/module_step.h"
#include "scenarios/bench/streams/streams.h"

namespace xla_dev::bench::streams {
namespace {

int64_t BytesOf(std::span<const Tensor> tensors) {
  int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += std::ssize(tensor.bytes());
  return bytes;
}

class ModuleStreams final : public Workload {
 public:
  ModuleStreams(std::unique_ptr<XlaDevice> device, ModuleSlots& slots)
      : device_(std::move(device)), slots_(slots) {}

  Traits traits() const override {
    const int64_t upload = BytesOf(std::span(slots_.fixture.inputs(0)).subspan(slots_.resident));
    const int64_t download = BytesOf(slots_.fixture.outputs(0));
    return PipelineTraits(upload + download,
                          {{Number("upload", Quantity::kBytes, static_cast<double>(upload)),
                            Number("download", Quantity::kBytes, static_cast<double>(download)),
                            slots_.fixture.checked_against()}});
  }

  absl::Status TakeTurn(Turn& turn) override {
    ModuleStep step(slots_);
    return MeasureTurn(turn, *device_, step, [this](PipelineStage stage, int64_t chunks) {
      return TimeAlone(stage, chunks);
    });
  }

 private:
  // Does a stage of the last chunks over again, which leaves every slot as it was.
  absl::StatusOr<double> TimeAlone(PipelineStage stage, int64_t chunks) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto context, device_->GetDeviceContext());
    Stream& stream = context->compute_stream();
    // After a refusal, the work before it is still using the slots.
    const absl::Cleanup drain = [&] { stream.BlockHostUntilDone().IgnoreError(); };
    std::array<OpValues, kChunksInFlight> outputs;
    const auto enqueue = [&](PipelineStage which, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        XLA_DEV_RETURN_IF_ERROR(Enqueue(which, stream, slots_.next_chunk - 1 - i % kChunksInFlight,
                                        outputs[i % kChunksInFlight]));
      }
      return stream.BlockHostUntilDone();
    };
    // That wakes the stream, and gives the downloads something to fetch.
    XLA_DEV_RETURN_IF_ERROR(
        enqueue(PipelineStage::kCompute, stage == PipelineStage::kDownload ? kChunksInFlight : 1));
    const Nanos start = Now();
    XLA_DEV_RETURN_IF_ERROR(enqueue(stage, chunks));
    return static_cast<double>(Now() - start) / static_cast<double>(chunks);
  }

  absl::Status Enqueue(PipelineStage stage, Stream& stream, int64_t chunk, OpValues& outputs) {
    const ModuleSlots::Slot& slot = slots_.slot(chunk);
    const auto memory = [](const OpValue& value) {
      return *DeviceMemoryFromTensor(std::get<Tensor>(value));
    };
    if (stage == PipelineStage::kUpload) {
      const Tensors& inputs = slots_.fixture.inputs(ModuleSlots::set(chunk));
      for (size_t i = slots_.resident; i < inputs.size(); ++i) {
        XLA_DEV_RETURN_IF_ERROR(
            stream.CopyToDevice(inputs[i].bytes(), memory(slot.device_inputs[i])));
      }
    } else if (stage == PipelineStage::kCompute) {
      outputs.clear();
      XLA_DEV_ASSIGN_OR_RETURN(outputs,
                               slots_.fixture.launch().Compute(*device_, slot.device_inputs));
    } else {
      for (size_t i = 0; i < outputs.size(); ++i) {
        XLA_DEV_RETURN_IF_ERROR(
            stream.CopyToHost(memory(outputs[i]), slot.host_outputs[i].bytes()));
      }
    }
    return absl::OkStatus();
  }

  const std::unique_ptr<XlaDevice> device_;
  ModuleSlots& slots_;
};

}  // namespace

absl::StatusOr<std::vector<Group>> PlanModuleCases(const PlanRequest& request) {
  for (const char* axis : {"upload", "download", "compute", "compute_ratio", "multiply_adds"}) {
    if (request.choices.IsSet(axis)) {
      return InvalidArgument("the module given with --hlo decides {}, so it cannot be set", axis);
    }
  }
  std::vector<Group> groups;
  for (const UserModule& module : request.modules) {
    for (const Param& resident : request.choices.Numbers("resident", {0})) {
      if (std::cmp_greater(resident.integer(), module.parameters)) {
        return InvalidArgument("{} has only {} inputs that could be resident", module.label,
                               module.parameters);
      }
      Group& group = groups.emplace_back(ModuleFixture::PlanGroup(module, kChunksInFlight + 1));
      group.shows_timeline = true;
      for (const Param& mode : request.choices.Words("mode", {"single", "multi"})) {
        group.cases.push_back({.params = {{mode, Word("module", module.label), resident}},
                               .is_baseline = mode.word == "single"});
      }
    }
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpModule(GroupContext& group, const Params& params,
                                                      std::unique_ptr<XlaDevice> device) {
  const auto resident = static_cast<size_t>(params.integer("resident"));
  XLA_DEV_ASSIGN_OR_RETURN(ModuleFixture* const fixture,
                           group.Shared<ModuleFixture>(device.get(), resident));
  XLA_DEV_ASSIGN_OR_RETURN(ModuleSlots* const slots,
                           group.Shared<ModuleSlots>(device.get(), fixture, resident));
  return std::make_unique<ModuleStreams>(std::move(device), *slots);
}

}  // namespace xla_dev::bench::streams
