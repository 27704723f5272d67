#include "scenarios/bench/plugin/step_pipeline.h"

#include <algorithm>

#include "scenarios/bench/streams/streams.h"

namespace xla_dev::bench::on_plugin {
namespace {

double BytesOfShards(const pjrt::Shards& shards) {
  return static_cast<double>(shards.size() * shards.front().bytes().size());
}

}  // namespace

StepPipeline::StepPipeline(pjrt::Client& client, const plugin::LoadedProgram& program,
                           const Options& options)
    : client_(client),
      program_(program),
      options_(options),
      stepper_(client, program.executable(), {.carries_state = options.carries_state}),
      slots_(options.in_flight + 1) {
  const pjrt::Signature& signature = program.signature();
  const size_t first = program.hidden_parameters();
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    has_state_ |= stepper_.IsState(i);
    if (i >= first + options.resident && !stepper_.IsState(i)) uploaded_.push_back(i);
  }
  // Without donation, a run of results with just the shapes of the resident inputs is their new
  // value. A lone result is more likely not.
  const auto weights = std::span(signature.parameters).subspan(first, options.resident);
  const auto new_weights = std::ranges::search(
      signature.results, has_state_ || signature.results.size() == 1 ? weights.first(0) : weights,
      {}, &pjrt::Placement::whole, &pjrt::Placement::whole);
  for (size_t i = 0; i < signature.results.size(); ++i) {
    const auto result = signature.results.begin() + static_cast<ptrdiff_t>(i);
    const bool is_weight = result >= new_weights.begin() && result < new_weights.end();
    if (!stepper_.IsNewState(i) && !is_weight) downloaded_.push_back(i);
  }
}

absl::StatusOr<std::unique_ptr<Workload>> StepPipeline::Create(pjrt::Client& client,
                                                               const plugin::LoadedProgram& program,
                                                               const Options& options) {
  std::unique_ptr<StepPipeline> pipeline(new StepPipeline(client, program, options));
  for (Slot& slot : pipeline->slots_) {
    for (const size_t i : pipeline->downloaded_) {
      XLA_DEV_ASSIGN_OR_RETURN(slot.results.emplace_back(), pipeline->stepper_.AllocateShards(i));
    }
  }
  XLA_DEV_RETURN_IF_ERROR(program.UploadInputs(pipeline->stepper_));
  return pipeline;
}

Workload::Traits StepPipeline::traits() const {
  double upload = 0;
  double download = 0;
  for (const size_t i : uploaded_) upload += BytesOfShards(program_.input(i));
  for (const pjrt::Shards& shards : slots_.front().results) download += BytesOfShards(shards);
  Params derived = options_.derived;
  derived.list.insert(derived.list.end(), {Number("upload", Quantity::kBytes, upload),
                                           Number("download", Quantity::kBytes, download)});
  return {.bytes_per_operation = std::llround(upload + download),
          .fewest_operations = std::max<int64_t>(4, std::ssize(slots_)),
          .derived = derived};
}

absl::Status StepPipeline::Submit(Slot& slot) {
  slot.began = Now();
  // A loader keeps its core busy, which a sleep would not.
  while (options_.loader_time > 0 && Now() - slot.began < options_.loader_time) continue;
  for (const size_t i : uploaded_)
    XLA_DEV_RETURN_IF_ERROR(stepper_.StartUpload(i, program_.input(i)));
  XLA_DEV_RETURN_IF_ERROR(stepper_.Enqueue());
  slot.pending = stepper_.TakeEvents();
  return StartDownloads(slot);
}

absl::Status StepPipeline::StartDownloads(Slot& slot) {
  for (size_t i = 0; i < downloaded_.size(); ++i)
    XLA_DEV_RETURN_IF_ERROR(stepper_.StartDownload(downloaded_[i], slot.results[i], slot.pending));
  return absl::OkStatus();
}

absl::Status StepPipeline::Verify(const Slot& slot) {
  for (size_t i = 0; i < downloaded_.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal result,
                             stepper_.Assemble(downloaded_[i], slot.results[i]));
    XLA_DEV_RETURN_IF_ERROR(program_.CheckRepeated(downloaded_[i], result));
  }
  return absl::OkStatus();
}

absl::Status StepPipeline::TakeTurn(Turn& turn) {
  XLA_DEV_RETURN_IF_ERROR(program_.UploadInputs(stepper_, /*only_state=*/true));
  for (const Slot& slot : slots_) {
    for (const pjrt::Shards& shards : slot.results) {
      for (const Literal& shard : shards) turn.pattern().Fill(shard.bytes());
    }
  }
  // The clock runs while the pipeline is full: from when the first step is done.
  const auto ahead = static_cast<int64_t>(options_.in_flight);
  XLA_DEV_RETURN_IF_ERROR(
      turn.Measure([&](std::vector<double>& laps) -> absl::StatusOr<Turn::Span> {
        Nanos start = 0;
        Nanos end = 0;
        for (int64_t step = 0; step < ahead; ++step) XLA_DEV_RETURN_IF_ERROR(Submit(SlotOf(step)));
        for (int64_t step = 0; step <= turn.count(); ++step) {
          XLA_DEV_RETURN_IF_ERROR(Await(SlotOf(step)));
          end = Now();
          if (step == 0) start = end;
          if (step > 0) laps.push_back(static_cast<double>(end - SlotOf(step).began));
          if (step < turn.count()) XLA_DEV_RETURN_IF_ERROR(Submit(SlotOf(step + ahead)));
        }
        for (Slot& slot : slots_) XLA_DEV_RETURN_IF_ERROR(Await(slot));
        return Turn::Span{end - start, turn.count()};
      }));
  for (const Slot& slot : std::span(slots_).first(has_state_ ? 1 : slots_.size()))
    XLA_DEV_RETURN_IF_ERROR(Verify(slot));
  return turn.opens_repetition() ? NoteStagesAlone(turn) : absl::OkStatus();
}

absl::Status StepPipeline::NoteStagesAlone(Turn& turn) {
  constexpr int kTimes = 3;
  Nanos start = Now();
  const auto note = [&](const char* stage) {
    const Nanos end = Now();
    turn.Note(stage, static_cast<double>(end - std::exchange(start, end)));
  };
  for (int time = 0; time < kTimes; ++time) {
    for (const size_t i : uploaded_) XLA_DEV_RETURN_IF_ERROR(stepper_.Upload(i, program_.input(i)));
    note(streams::kUploadNote);
    XLA_DEV_RETURN_IF_ERROR(stepper_.Step());
    note(streams::kComputeNote);
    XLA_DEV_RETURN_IF_ERROR(StartDownloads(slots_.front()));
    XLA_DEV_RETURN_IF_ERROR(Await(slots_.front()));
    note(streams::kDownloadNote);
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::bench::on_plugin
