#include "scenarios/workloads/verified_copy.h"

#include <array>

namespace xla_dev {

absl::StatusOr<std::unique_ptr<VerifiedCopy>> VerifiedCopy::Create(StreamExecutor& executor,
                                                                   Route route, int64_t bytes,
                                                                   StreamExecutor* peer) {
  std::unique_ptr<VerifiedCopy> copy(new VerifiedCopy(route, bytes));
  XLA_DEV_ASSIGN_OR_RETURN(copy->scratch_, ScratchStream::Create(executor));
  if (route == Route::kToPeer) {
    XLA_DEV_ASSIGN_OR_RETURN(copy->peer_scratch_, ScratchStream::Create(*peer));
  }
  if (route == Route::kUpload || route == Route::kDownload) {
    XLA_DEV_ASSIGN_OR_RETURN(copy->host_, copy->scratch_->AllocatePinned(bytes));
  }
  if (route != Route::kUpload) {
    XLA_DEV_ASSIGN_OR_RETURN(copy->source_, copy->scratch_->Allocate(bytes));
  }
  if (route != Route::kDownload) {
    XLA_DEV_ASSIGN_OR_RETURN(
        copy->target_,
        (copy->peer_scratch_ ? copy->peer_scratch_ : copy->scratch_)->Allocate(bytes));
  }
  return copy;
}

absl::Status VerifiedCopy::Prepare() {
  pattern_ = Pattern(FreshSeed());
  if (route_ == Route::kUpload) {
    pattern_.Fill(host_);
    return absl::OkStatus();
  }
  XLA_DEV_RETURN_IF_ERROR(LaunchWritePattern(stream(), source_, pattern_));
  return stream().BlockHostUntilDone();
}

absl::Status VerifiedCopy::Enqueue() {
  if (route_ == Route::kUpload) return stream().CopyToDevice(host_, target_);
  if (route_ == Route::kDownload) return stream().CopyToHost(source_, host_);
  if (route_ == Route::kOnDevice) return stream().CopyOnDevice(source_, target_);
  return stream().CopyToPeer(source_, peer_scratch_->stream().executor(), target_);
}

absl::Status VerifiedCopy::Verify() {
  XLA_DEV_RETURN_IF_ERROR(stream().BlockHostUntilDone());
  absl::Status status =
      route_ == Route::kDownload
          ? pattern_.Verify(host_)
          : (peer_scratch_ ? peer_scratch_ : scratch_)->ExpectPattern(target_, pattern_);
  if (!absl::IsDataLoss(status)) return status;
  if (route_ != Route::kUpload) {
    const absl::Status source = scratch_->ExpectPattern(source_, pattern_);
    if (absl::IsDataLoss(source))
      return WithCause(Annotate(source, "the data was wrong before it was copied"),
                       Cause::kDeviceMemory);
    XLA_DEV_RETURN_IF_ERROR(source);
  }
  if (route_ == Route::kOnDevice) status = WithCause(status, Cause::kDeviceMemory);
  constexpr auto kNames =
      std::to_array({"an upload", "a download", "a copy on the device", "a copy to a peer"});
  return Annotate(status,
                  fmt::format("{} corrupted the data", kNames.at(static_cast<size_t>(route_))));
}

absl::StatusOr<std::vector<Nanos>> TimeCopies(std::span<VerifiedCopy* const> copies,
                                              int64_t count) {
  Stream& first = copies.front()->stream();
  for (VerifiedCopy* copy : copies.subspan(1))
    XLA_DEV_RETURN_IF_ERROR(first.WaitFor(copy->stream()));
  StreamGate gate;
  XLA_DEV_RETURN_IF_ERROR(gate.Close(first));
  const Event start = first.RecordEvent(Timing::kOn);
  for (VerifiedCopy* copy : copies) XLA_DEV_RETURN_IF_ERROR(copy->stream().WaitFor(start));
  for (int64_t i = 0; i < count; ++i) {
    for (VerifiedCopy* copy : copies) XLA_DEV_RETURN_IF_ERROR(copy->Enqueue());
  }
  std::vector<Event> ends;
  for (VerifiedCopy* copy : copies) ends.push_back(copy->stream().RecordEvent(Timing::kOn));
  gate.Open();
  std::vector<Nanos> times;
  for (const Event& end : ends) {
    XLA_DEV_RETURN_IF_ERROR(end.Await());
    XLA_DEV_ASSIGN_OR_RETURN(times.emplace_back(), end.ElapsedSince(start));
  }
  return times;
}

}  // namespace xla_dev
