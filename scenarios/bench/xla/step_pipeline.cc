#include <algorithm>

#include "scenarios/bench/streams/streams.h"
#include "scenarios/bench/xla/program_runs.h"

namespace xla_dev::bench::on_xla {
namespace {

StepArrays ArraysOf(const pjrt::Stepper& stepper) {
  const pjrt::Signature& signature = stepper.signature();
  StepArrays arrays{WholeTypes(signature.parameters), WholeTypes(signature.results)};
  for (size_t i = 0; i < signature.uses.size(); ++i) {
    if (stepper.IsState(i)) arrays.donations.push_back({i, signature.uses[i].overwritten_by});
  }
  return arrays;
}

double BytesOnDevices(std::span<const pjrt::Placement> arrays, const std::vector<size_t>& numbers) {
  double bytes = 0;
  for (const size_t i : numbers)
    bytes += static_cast<double>(arrays[i].origins.size() * arrays[i].shard.Stored()->byte_size());
  return bytes;
}

// Steps that upload, run and download, with several on their way at once. XLA has no streams
// to choose: it chains the three without the host.
class StepPipeline final : public Workload {
 public:
  StepPipeline(const engine::LoadedProgram& program, std::unique_ptr<pjrt::Stepper> stepper,
               const PipelineOptions& options)
      : program_(program), options_(options), stepper_(std::move(stepper)) {
    const std::vector<pjrt::ParameterUse>& uses = program.signature().uses;
    ResidentState resident = FindResidentState(
        ArraysOf(*stepper_), program.inputs().hidden() + options.resident, /*donated=*/true);
    for (size_t i = 0; i < uses.size(); ++i) {
      has_state_ |= stepper_->IsState(i);
      // A step uses up what it donates, so that input is uploaded again unless it is state.
      if (!resident.inputs[i] || (uses[i].is_donated && !stepper_->IsState(i))) {
        uploaded_.push_back(i);
      } else if (uses[i].updated_as) {
        resident.outputs[*uses[i].updated_as] = true;
      }
    }
    for (size_t i = 0; i < resident.outputs.size(); ++i) {
      if (!resident.outputs[i]) downloaded_.push_back(i);
    }
  }

  Traits traits() const override {
    const double upload = BytesOnDevices(program_.signature().parameters, uploaded_);
    const double download = BytesOnDevices(program_.signature().results, downloaded_);
    // Steps in flight may end together, so fewer than that many would time only the gap between
    // two.
    const auto in_flight = static_cast<int64_t>(options_.in_flight);
    const int64_t to_fill = std::max<int64_t>(4, in_flight + 1);
    return {.bytes_per_operation = std::llround(upload + download),
            .fewest_operations = std::clamp<int64_t>(options_.spare_steps / 2, in_flight, to_fill),
            .derived = options_.derived.With({Number("upload", Quantity::kBytes, upload),
                                              Number("download", Quantity::kBytes, download)}),
            .needs_warm_up = options_.spare_steps > 4 * to_fill};
  }

  absl::Status TakeTurn(Turn& turn) override {
    XLA_DEV_RETURN_IF_ERROR(program_.Restart(*stepper_));
    slots_.resize(options_.in_flight + 1);
    for (Slot& slot : slots_) {
      XLA_DEV_ASSIGN_OR_RETURN(slot.reader, stepper_->NewReader(downloaded_));
      XLA_DEV_RETURN_IF_ERROR(slot.reader->Reset());
    }
    XLA_DEV_RETURN_IF_ERROR(
        turn.Measure([&](std::vector<double>& laps) { return RunSteps(turn.count(), laps); }));
    for (const Slot& slot : std::span(slots_).first(has_state_ ? 1 : slots_.size()))
      XLA_DEV_RETURN_IF_ERROR(Verify(slot));
    // If no result is downloaded, the last step's are checked, unless state makes them unknown.
    if (downloaded_.empty() && !has_state_) {
      XLA_DEV_RETURN_IF_ERROR(stepper_->ForEachResult(
          [&](size_t i, const Literal& result) { return program_.CheckRepeated(i, result); }));
    }
    if (turn.opens_repetition() && options_.in_flight == 1)
      XLA_DEV_RETURN_IF_ERROR(NoteStagesAlone(turn));
    slots_.clear();
    return stepper_->Release();
  }

 private:
  // Where one step's results arrive.
  struct Slot {
    std::unique_ptr<pjrt::Stepper::Reader> reader;
    Nanos began = 0;
  };

  // The first step has a slot to itself: with state, only its results are known.
  Slot& SlotOf(int64_t step) { return slots_[step == 0 ? 0 : 1 + (step - 1) % options_.in_flight]; }

  absl::Status Submit(Slot& slot) {
    slot.began = Now();
    // A loader keeps its core busy, which a sleep would not.
    while (options_.loader_time > 0 && Now() - slot.began < options_.loader_time) continue;
    for (const size_t i : uploaded_)
      XLA_DEV_RETURN_IF_ERROR(stepper_->StartUpload(i, program_.shards(i)));
    XLA_DEV_RETURN_IF_ERROR(stepper_->Enqueue());
    return slot.reader->Start();
  }

  // The clock runs while the pipeline is full: from when the first step is done.
  absl::StatusOr<Turn::Span> RunSteps(int64_t count, std::vector<double>& laps) {
    const auto ahead = static_cast<int64_t>(options_.in_flight);
    Nanos start = 0;
    Nanos end = 0;
    for (int64_t step = 0; step < ahead; ++step) XLA_DEV_RETURN_IF_ERROR(Submit(SlotOf(step)));
    for (int64_t step = 0; step <= count; ++step) {
      XLA_DEV_RETURN_IF_ERROR(SlotOf(step).reader->Await());
      end = Now();
      if (step == 0) start = end;
      if (step > 0) laps.push_back(static_cast<double>(end - SlotOf(step).began));
      if (step < count) XLA_DEV_RETURN_IF_ERROR(Submit(SlotOf(step + ahead)));
    }
    for (int64_t step = count + 1; step < count + ahead; ++step)
      XLA_DEV_RETURN_IF_ERROR(SlotOf(step).reader->Await());
    return Turn::Span{end - start, count};
  }

  absl::Status Verify(const Slot& slot) {
    for (size_t i = 0; i < downloaded_.size(); ++i) {
      XLA_DEV_ASSIGN_OR_RETURN(const Literal result, slot.reader->Get(i));
      XLA_DEV_RETURN_IF_ERROR(program_.CheckRepeated(downloaded_[i], result));
    }
    return absl::OkStatus();
  }

  absl::Status NoteStagesAlone(Turn& turn) {
    Nanos start = Now();
    const auto note = [&](const char* stage) {
      const Nanos end = Now();
      turn.Note(stage, static_cast<double>(end - std::exchange(start, end)));
    };
    for (int64_t time = 0; time < std::clamp<int64_t>(options_.spare_steps, 1, 3); ++time) {
      for (const size_t i : uploaded_)
        XLA_DEV_RETURN_IF_ERROR(stepper_->Upload(i, program_.shards(i)));
      note(streams::kUploadNote);
      XLA_DEV_RETURN_IF_ERROR(stepper_->Enqueue());
      turn.Note(kLaunchNote, static_cast<double>(Now() - start));
      XLA_DEV_RETURN_IF_ERROR(stepper_->Await());
      note(streams::kComputeNote);
      XLA_DEV_RETURN_IF_ERROR(slots_.front().reader->Start());
      XLA_DEV_RETURN_IF_ERROR(slots_.front().reader->Await());
      note(streams::kDownloadNote);
    }
    return absl::OkStatus();
  }

  const engine::LoadedProgram& program_;
  const PipelineOptions options_;
  const std::unique_ptr<pjrt::Stepper> stepper_;
  std::vector<size_t> uploaded_;
  std::vector<size_t> downloaded_;
  bool has_state_ = false;
  std::vector<Slot> slots_;  // Only during a turn, since other cases need the memory.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Workload>> MakeStepPipeline(const engine::LoadedProgram& program,
                                                           const PipelineOptions& options) {
  XLA_DEV_ASSIGN_OR_RETURN(auto stepper,
                           program.NewStepper(program.executable(), options.carries_state));
  return std::make_unique<StepPipeline>(program, std::move(stepper), options);
}

}  // namespace xla_dev::bench::on_xla
