// The scenario `streams`, with the user's module as its kernel.

#include <absl/cleanup/cleanup.h>

#include "scenarios/bench/streams/module_step.h"
#include "scenarios/bench/streams/streams.h"

namespace xla_dev::bench::streams {
namespace {

int64_t BytesOf(const Tensors& tensors, const std::vector<size_t>& numbers) {
  int64_t bytes = 0;
  for (const size_t i : numbers) bytes += std::ssize(tensors[i].bytes());
  return bytes;
}

class ModuleStreams final : public Workload {
 public:
  ModuleStreams(std::unique_ptr<XlaDevice> device, ModuleSlots& slots, Nanos loader_time)
      : device_(std::move(device)),
        slots_(slots),
        fixture_(*slots.fixture),
        loader_time_(loader_time) {}

  Traits traits() const override {
    const int64_t upload = BytesOf(fixture_.inputs(0), slots_.uploaded);
    const int64_t download = BytesOf(fixture_.outputs(0), slots_.downloaded);
    const auto staying = [](const char* name, const Tensors& all,
                            const std::vector<size_t>& moved) {
      return Number(name, Quantity::kCount, static_cast<double>(all.size() - moved.size()));
    };
    return PipelineTraits(
        upload + download, std::ssize(slots_.slots),
        fixture_.derived().With(
            {Number("upload", Quantity::kBytes, static_cast<double>(upload)),
             Number("download", Quantity::kBytes, static_cast<double>(download)),
             staying("resident_inputs", fixture_.inputs(0), slots_.uploaded),
             staying("resident_outputs", fixture_.outputs(0), slots_.downloaded)}));
  }

  absl::Status TakeTurn(Turn& turn) override {
    ModuleStep step(slots_, *device_);
    return MeasureTurn(
        turn, *device_, step, loader_time_,
        [this](PipelineStage stage, int64_t chunks) { return TimeAlone(stage, chunks); });
  }

 private:
  // Times one stage by repeating it for the last chunks, which leaves every slot as it was.
  absl::StatusOr<double> TimeAlone(PipelineStage stage, int64_t chunks) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto context, device_->GetDeviceContext());
    Stream& stream = context->compute_stream();
    // If an enqueue is refused, the work before it is still using the slots.
    const absl::Cleanup drain = [&] { stream.BlockHostUntilDone().IgnoreError(); };
    const int64_t in_flight = std::ssize(slots_.slots);
    std::vector<OpValues> outputs(in_flight);
    const auto enqueue = [&](PipelineStage which, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        XLA_DEV_RETURN_IF_ERROR(
            Enqueue(which, stream, slots_.next_chunk - 1 - i % in_flight, outputs[i % in_flight]));
      }
      return absl::OkStatus();
    };
    // Running the module first wakes the stream, and gives the downloads something to fetch.
    XLA_DEV_RETURN_IF_ERROR(
        enqueue(PipelineStage::kCompute, stage == PipelineStage::kDownload ? in_flight : 1));
    XLA_DEV_RETURN_IF_ERROR(stream.BlockHostUntilDone());
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos time,
                             TimeOnStream(stream, [&] { return enqueue(stage, chunks); }));
    return static_cast<double>(time) / static_cast<double>(chunks);
  }

  absl::Status Enqueue(PipelineStage stage, Stream& stream, int64_t chunk, OpValues& outputs) {
    const ModuleSlots::Slot& slot = slots_.slot(chunk);
    const auto memory = [](const OpValue& value) {
      return *DeviceMemoryFromTensor(std::get<Tensor>(value));
    };
    if (stage == PipelineStage::kUpload) {
      const Tensors& inputs = fixture_.inputs(slots_.set(chunk));
      for (const size_t i : slots_.uploaded) {
        XLA_DEV_RETURN_IF_ERROR(
            stream.CopyToDevice(inputs[i].bytes(), memory(slot.device_inputs[i])));
      }
    } else if (stage == PipelineStage::kCompute) {
      outputs.clear();
      XLA_DEV_ASSIGN_OR_RETURN(outputs, fixture_.launch().Compute(*device_, slot.device_inputs));
    } else {
      for (size_t i = 0; i < slots_.downloaded.size(); ++i) {
        XLA_DEV_RETURN_IF_ERROR(
            stream.CopyToHost(memory(outputs[slots_.downloaded[i]]), slot.host_outputs[i].bytes()));
      }
    }
    return absl::OkStatus();
  }

  const std::unique_ptr<XlaDevice> device_;
  ModuleSlots& slots_;
  ModuleFixture& fixture_;
  const Nanos loader_time_;
};

}  // namespace

absl::StatusOr<std::vector<Group>> PlanModuleCases(const PlanRequest& request, int64_t in_flight) {
  for (const char* axis : {"upload", "download", "compute", "compute_ratio", "multiply_adds"}) {
    if (request.choices.IsSet(axis)) {
      return InvalidArgument("the module given with --hlo decides {}, so it cannot be set", axis);
    }
  }
  std::vector<Group> groups;
  for (const UserProgram& module : request.programs) {
    for (const Param& resident : request.choices.Numbers("resident", {0})) {
      if (std::cmp_greater(resident.integer(), module.survey.inputs)) {
        return InvalidArgument("{} has only {} inputs that could be resident", module.label,
                               module.survey.inputs);
      }
      for (const Param& donated : request.choices.Words("donated", {"stay"})) {
        Group& group = groups.emplace_back(ModuleFixture::PlanGroup(module, in_flight + 2));
        group.shows_timeline = true;
        for (const Param& mode : request.choices.Words("mode", {"single", "multi"})) {
          Params params{{mode, Word("module", module.label), resident}};
          if (module.survey.donates && donated.word == "stay") params.list.push_back(donated);
          group.cases.push_back({.params = params, .is_baseline = mode.word == "single"});
        }
        if (!module.survey.donates) break;
      }
    }
  }
  return groups;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpModule(RuntimeTestbed& group, const Params& params,
                                                      std::unique_ptr<XlaDevice> device) {
  XLA_DEV_ASSIGN_OR_RETURN(ModuleSlots* const slots,
                           group.Shared(ModuleSlots::Create, group, device.get(), params));
  return std::make_unique<ModuleStreams>(std::move(device), *slots, LoaderTime(params));
}

}  // namespace xla_dev::bench::streams
