#include "scenarios/bench/recovery/fault_fixture.h"

#include <functional>
#include <utility>

#include "xla_dev/base/units.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev::bench {
namespace {

// The output is small enough for every chunk's to be kept and checked whole.
constexpr int64_t kUpload = 256 * kKiB;
constexpr int64_t kDownload = 4 * kKiB;
constexpr uint64_t kMultiplyAdds = kUpload;
// The chunks over which throughput is taken, and those around them that keep the pipeline full.
constexpr int64_t kSteadyChunks = 24;
constexpr int64_t kPhase = kChunksInFlight + kSteadyChunks + kChunksInFlight;

// Each episode warms up, because the checks between episodes let the threads fall asleep.
constexpr int64_t kWarmUp = 12;
constexpr int64_t kFaultyChunk = kWarmUp + kPhase;

// The bytes a second of the phase that begins with chunk `first`.
double Throughput(const Pipeline& pipeline, int64_t first) {
  const Nanos elapsed = pipeline.TimeBetweenEnds(first + kChunksInFlight - 1, kSteadyChunks);
  return 1e9 * kSteadyChunks * (kUpload + kDownload) / static_cast<double>(elapsed);
}

int64_t FailedChunks(const Pipeline& pipeline) {
  int64_t failed = 0;
  for (int64_t i = 0; i < pipeline.submitted(); ++i) {
    failed += pipeline.chunk(i).status.ok() ? 0 : 1;
  }
  return failed;
}

}  // namespace

absl::StatusOr<std::unique_ptr<FaultFixture>> FaultFixture::Create(RuntimeTestbed& group) {
  std::unique_ptr<FaultFixture> fixture(new FaultFixture(group));
  XLA_DEV_ASSIGN_OR_RETURN(
      fixture->device_,
      XlaDevice::Create(group.backend(), {.stream_mode = StreamMode::kMulti,
                                          .download_borrower = [self = fixture.get()](int) {
                                            return self->Borrow();
                                          }}));
  XLA_DEV_ASSIGN_OR_RETURN(fixture->slots_, AllocateSlots(*fixture->device_, kUpload, kDownload));
  return fixture;
}

absl::StatusOr<StreamPool::Lease> FaultFixture::Borrow() {
  const bool known_to_have_failed = detected_ != 0;
  XLA_DEV_ASSIGN_OR_RETURN(StreamPool::Lease lease, group_.BorrowStream());
  victim_lent_again_ |= known_to_have_failed && lease->id() == victim_;
  if (on_next_loan_) std::exchange(on_next_loan_, nullptr)(*lease);
  return lease;
}

void FaultFixture::Inject(Stream& stream, bool by_launch) {
  victim_ = stream.id();
  // The statuses are ignored: the error must arrive through the runtime's ordinary path.
  if (by_launch) {
    faulted_ = Now();
    LaunchOversized(stream).IgnoreError();
    return;
  }
  const auto fail = [this](const absl::Status&) {
    faulted_ = Now();
    return Aborted("an injected fault");
  };
  stream.Callback(fail).IgnoreError();
}

void FaultFixture::NoteError(const absl::Status& error) {
  if (faulted_ == 0) return unprovoked_.Update(error);
  Nanos none = 0;
  detected_.compare_exchange_strong(none, Now());
}

absl::Status FaultFixture::SubmitFaulty(Pipeline& pipeline, MixStep& step, const Fault& fault) {
  const auto inject = [&](Stream& stream) { Inject(stream, fault.by_launch); };
  if (fault.stream == "compute") step.before_kernel = inject;
  if (fault.stream == "h2d") step.before_upload = inject;
  if (fault.stream == "d2h") on_next_loan_ = inject;
  if (fault.stream != "none" && fault.stream != "pool") return pipeline.Submit();

  absl::Status status;
  step.before_upload = [&](Stream& /*upload*/) {
    if (fault.stream == "none") {
      faulted_ = detected_ = Now();
      return;
    }
    // Another borrower's work fails, perhaps after it has given the stream back.
    const absl::StatusOr<StreamPool::Lease> lease = Borrow();
    status = lease.status();
    if (!lease.ok()) return;
    inject(**lease);
    (*lease)->OnCompletion([this](const absl::Status& outcome) {
      if (!outcome.ok()) NoteError(outcome);
    });
  };
  XLA_DEV_RETURN_IF_ERROR(pipeline.Submit());
  return status;
}

absl::StatusOr<int64_t> FaultFixture::SubmitUntilRecovered(Pipeline& pipeline) {
  constexpr int64_t kPatience = 10'000;
  for (int64_t next = pipeline.retired(); next < kPatience; ++next) {
    while (pipeline.retired() <= next) XLA_DEV_RETURN_IF_ERROR(pipeline.Submit());
    XLA_DEV_RETURN_IF_ERROR(Annotate(unprovoked_.status(), "an error came before the fault"));
    const Pipeline::Chunk& chunk = pipeline.chunk(next);
    const Nanos detected = detected_;
    if (detected != 0 && chunk.submitted >= detected && chunk.status.ok()) return next;
  }
  if (detected_ == 0) return Internal("the fault was never reported");
  return Annotate(pipeline.chunk(kPatience - 1).status, "the device never recovered");
}

absl::StatusOr<Episode> FaultFixture::Run(const Fault& fault, Turn& turn, const Pattern& pattern) {
  victim_ = 0;
  faulted_ = detected_ = 0;
  XLA_DEV_ASSIGN_OR_RETURN(const auto resources_before, CountResources());

  MixStep step(slots_, kMultiplyAdds, pattern);
  Pipeline pipeline(*device_, step, std::bind_front(&FaultFixture::NoteError, this));
  int64_t recovered = 0;
  XLA_DEV_RETURN_IF_ERROR(
      turn.Measure([&](std::vector<double>& laps) -> absl::StatusOr<Turn::Span> {
        XLA_DEV_RETURN_IF_ERROR(pipeline.Submit(kFaultyChunk));
        XLA_DEV_RETURN_IF_ERROR(SubmitFaulty(pipeline, step, fault));
        XLA_DEV_ASSIGN_OR_RETURN(recovered, SubmitUntilRecovered(pipeline));
        XLA_DEV_RETURN_IF_ERROR(pipeline.Submit(recovered + kPhase - pipeline.submitted()));
        pipeline.Drain();
        const Nanos outage = pipeline.chunk(recovered).finished - faulted_;

        laps.push_back(static_cast<double>(outage));
        return Turn::Span{outage, 1};
      }));
  XLA_DEV_RETURN_IF_ERROR(Audit(pipeline, fault, recovered));
  XLA_DEV_ASSIGN_OR_RETURN(const auto resources_after, CountResources());
  if (resources_after != resources_before) {
    return Internal("the fault leaked: streams went from {} to {}, and buffers from {} to {}",
                    resources_before.first.streams, resources_after.first.streams,
                    resources_before.second, resources_after.second);
  }

  return Episode{faulted_,
                 detected_,
                 pipeline.chunk(recovered).finished,
                 Throughput(pipeline, kWarmUp),
                 Throughput(pipeline, recovered),
                 FailedChunks(pipeline)};
}

absl::Status FaultFixture::Audit(const Pipeline& pipeline, const Fault& fault, int64_t recovered) {
  // The first Sync reports the fault. The second must have nothing left to report.
  device_->Sync().IgnoreError();
  XLA_DEV_RETURN_IF_ERROR(Annotate(device_->Sync(), "the device is not healthy after recovering"));
  XLA_DEV_RETURN_IF_ERROR(pipeline.Verify());
  for (int64_t i = 0; i < pipeline.submitted(); ++i) {
    if (fault.stream != "none" && i >= kFaultyChunk && i < recovered) continue;
    XLA_DEV_RETURN_IF_ERROR(
        Annotate(pipeline.chunk(i).status, "a chunk failed that the fault did not touch"));
  }
  const bool hits_a_chunk = fault.stream != "none" && fault.stream != "pool";
  if (hits_a_chunk && pipeline.chunk(kFaultyChunk).status.ok()) {
    return Internal("the chunk behind the fault reported success");
  }
  const auto context = device_->default_context();
  if (victim_lent_again_ || context->compute_stream().id() == victim_ ||
      context->upload_stream().id() == victim_) {
    return Internal("the failed stream was handed out again");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::pair<ResourceCounts, int64_t>> FaultFixture::CountResources() {
  {
    // The pool shrinks by each failed stream. Filled up again, it must hold just what it held.
    std::vector<StreamPool::Lease> leases(Backend::kPrimedStreams);
    for (StreamPool::Lease& lease : leases) {
      XLA_DEV_ASSIGN_OR_RETURN(lease, Borrow());
    }
  }
  if (victim_lent_again_) return Internal("the failed stream was handed out again");
  XLA_DEV_RETURN_IF_ERROR(group_.executor().Quiesce());
  return std::pair(group_.executor().live_resources(), group_.allocator().stats().live_blocks);
}

absl::StatusOr<Episode> FaultFixture::RunUnharmed() {
  MixStep step(slots_, kMultiplyAdds, Pattern(Now()));
  Pipeline pipeline(*device_, step);
  XLA_DEV_RETURN_IF_ERROR(pipeline.Submit(2 * kPhase));  // The first phase warms up.
  pipeline.Drain();
  XLA_DEV_RETURN_IF_ERROR(pipeline.FirstFailure());
  XLA_DEV_RETURN_IF_ERROR(pipeline.Verify());
  const double throughput = Throughput(pipeline, kPhase);
  return Episode{.recovered = pipeline.chunk(0).finished,
                 .bytes_per_second_before = throughput,
                 .bytes_per_second_after = throughput};
}

absl::StatusOr<Episode> FaultFixture::KillDevice() {
  XLA_DEV_ASSIGN_OR_RETURN(Episode episode, RunUnharmed());
  MixStep step(slots_, kMultiplyAdds, Pattern(Now()));
  Pipeline pipeline(*device_, step, std::bind_front(&FaultFixture::NoteError, this));
  XLA_DEV_RETURN_IF_ERROR(pipeline.Submit(kChunksInFlight));
  absl::Status launched;
  step.before_kernel = [&](Stream& stream) {
    faulted_ = episode.faulted = Now();
    launched = LaunchTrap(stream);
  };
  XLA_DEV_RETURN_IF_ERROR(pipeline.Submit());
  pipeline.Drain();
  XLA_DEV_RETURN_IF_ERROR(launched);
  XLA_DEV_RETURN_IF_ERROR(pipeline.Verify());
  if (pipeline.chunk(kChunksInFlight).status.ok()) {
    return Internal("the chunk behind the fault reported success");
  }
  if (device_->Sync().ok() || device_->EnsureDeviceContextOk().ok() || group_.BorrowStream().ok()) {
    return Internal("the fault did not kill the context");
  }
  episode.detected = detected_;
  episode.failed_chunks = FailedChunks(pipeline);
  return episode;
}

}  // namespace xla_dev::bench
