#include <algorithm>
#include <deque>

#include <absl/cleanup/cleanup.h>

#include "scenarios/bench/shared/module_fixture.h"
#include "scenarios/bench/shared/pipeline.h"
#include "scenarios/bench/streams/streams.h"
#include "xla_dev/hlo/parser.h"

// The scenario `streams`, with the user's module as its kernel.
namespace xla_dev::bench::streams {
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

// The memory of a module's chunks in flight.
struct ModuleSlots {
  struct Slot {
    OpValues device_inputs;  // The resident inputs are the same in every slot.
    Tensors host_outputs;    // Pinned, one for each of `downloaded`.
  };

  static absl::StatusOr<std::unique_ptr<ModuleSlots>> Create(RuntimeTestbed& group,
                                                             XlaDevice* device,
                                                             const Params& params) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto module, ParseHlo(group.module().hlo_text));
    const ResidentState state = FindResidentState(
        {TypesOf(module->ParameterArrays()), TypesOf(module->ResultArrays()), module->donations},
        params.integer("resident"), params.word("donated") == "stay");
    auto made = std::make_unique<ModuleSlots>(
        ModuleSlots{nullptr, Unmarked(state.inputs), Unmarked(state.outputs),
                    std::vector<Slot>(ChunksInFlight(params))});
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
        XLA_DEV_ASSIGN_OR_RETURN(slot.host_outputs.emplace_back(),
                                 device->AllocateTensor(shape.element_type(), shape.dimensions(),
                                                        Placement::kPinnedHost));
      }
    }
    return made;
  }

  // `chunk` counts over all the pipelines that have used these slots.
  const Slot& slot(int64_t chunk) const { return slots[chunk % slots.size()]; }
  // Each slot takes the two sets of inputs in turn, so that its old outputs cannot pass.
  size_t set(int64_t chunk) const {
    return (chunk / slots.size() + chunk % slots.size()) % ModuleFixture::kSets;
  }

  std::unique_ptr<ModuleFixture> fixture;
  // The numbers of the inputs and outputs that move. The others stay on the device.
  std::vector<size_t> uploaded;
  std::vector<size_t> downloaded;
  std::vector<Slot> slots;
  int64_t next_chunk = 0;
};

// The work of one Pipeline's chunks, with the user's module. The sample of a chunk is the last 4
// KiB of each output that is downloaded. Other outputs are checked for the last chunk only.
class ModuleStep final : public Pipeline::ChunkWork {
 public:
  ModuleStep(ModuleSlots& slots, XlaDevice& device)
      : slots_(slots), device_(device), first_(slots.next_chunk) {}

  int64_t in_flight() const override { return std::ssize(slots_.slots); }

 private:
  void Upload(const DeviceContext& context, int64_t chunk, NewCopy new_copy) override {
    slots_.next_chunk = first_ + chunk + 1;
    const OpValues& on_device = slots_.slot(first_ + chunk).device_inputs;
    const Tensors& inputs = slots_.fixture->inputs(slots_.set(first_ + chunk));
    for (const size_t i : slots_.uploaded) {
      context.CopyCPUTensorToDevice(inputs[i], std::get<Tensor>(on_device[i]), new_copy());
    }
  }

  absl::Status Compute(XlaDevice& device, int64_t chunk) override {
    outputs_.clear();
    const OpValues& inputs = slots_.slot(first_ + chunk).device_inputs;
    XLA_DEV_ASSIGN_OR_RETURN(outputs_, slots_.fixture->launch().Compute(device, inputs));
    return absl::OkStatus();
  }

  void Download(const DeviceContext& context, int64_t chunk, NewCopy new_copy) override {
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

  void KeepSample(int64_t chunk) override {
    constexpr size_t kTail = 4096;
    auto& tails = samples_.emplace_back();
    for (const Tensor& output : slots_.slot(first_ + chunk).host_outputs) {
      const ConstBytes tail = output.bytes().last(std::min(output.bytes().size(), kTail));
      tails.emplace_back(tail.begin(), tail.end());
    }
  }

  absl::Status Verify(const Pipeline& pipeline) const override {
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

  ModuleSlots& slots_;
  XlaDevice& device_;
  const int64_t first_;
  OpValues outputs_;  // Of the latest chunk.
  std::deque<std::vector<std::vector<std::byte>>> samples_;
};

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
