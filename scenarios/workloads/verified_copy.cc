#include "scenarios/workloads/verified_copy.h"

#include <array>

namespace xla_dev {

absl::StatusOr<std::unique_ptr<CopyLane>> CopyLane::Create(StreamExecutor& executor, Route route,
                                                           int64_t bytes, StreamExecutor* peer) {
  std::unique_ptr<CopyLane> lane(new CopyLane(route, bytes));
  ASSIGN_OR_RETURN(lane->bench_, Workbench::Create(executor));
  if (route == Route::kToPeer) {
    ASSIGN_OR_RETURN(lane->peer_bench_, Workbench::Create(*peer));
  }
  if (route == Route::kUpload || route == Route::kDownload) {
    ASSIGN_OR_RETURN(lane->host_, lane->bench_->AllocatePinned(bytes));
  }
  if (route != Route::kUpload) {
    ASSIGN_OR_RETURN(lane->source_, lane->bench_->Allocate(bytes));
  }
  if (route != Route::kDownload) {
    ASSIGN_OR_RETURN(lane->target_,
                     (lane->peer_bench_ ? lane->peer_bench_ : lane->bench_)->Allocate(bytes));
  }
  return lane;
}

absl::Status CopyLane::Prepare() {
  pattern_ = Pattern(FreshSeed());
  if (route_ == Route::kUpload) {
    pattern_.Fill(host_);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(LaunchWritePattern(stream(), source_, pattern_));
  return stream().BlockHostUntilDone();
}

absl::Status CopyLane::Enqueue() {
  if (route_ == Route::kUpload) return stream().CopyToDevice(host_, target_);
  if (route_ == Route::kDownload) return stream().CopyToHost(source_, host_);
  if (route_ == Route::kOnDevice) return stream().CopyOnDevice(source_, target_);
  return stream().CopyToPeer(source_, peer_bench_->stream().executor(), target_);
}

absl::Status CopyLane::Verify() {
  RETURN_IF_ERROR(stream().BlockHostUntilDone());
  absl::Status status =
      route_ == Route::kDownload
          ? pattern_.Verify(host_)
          : (peer_bench_ ? peer_bench_ : bench_)->ExpectPattern(target_, pattern_);
  if (!absl::IsDataLoss(status)) return status;
  if (route_ != Route::kUpload) {
    RETURN_IF_ERROR(Annotate(bench_->ExpectPattern(source_, pattern_),
                             "the data was wrong before it was copied"));
  }
  constexpr auto kNames =
      std::to_array({"an upload", "a download", "a copy on the device", "a copy to a peer"});
  return Annotate(status,
                  fmt::format("{} corrupted the data", kNames.at(static_cast<size_t>(route_))));
}

absl::StatusOr<std::vector<Nanos>> TimeCopies(std::span<CopyLane* const> lanes, int64_t count) {
  Stream& first = lanes.front()->stream();
  for (CopyLane* lane : lanes.subspan(1)) RETURN_IF_ERROR(first.WaitFor(lane->stream()));
  const Event start = first.RecordEvent(Timing::kOn);
  for (CopyLane* lane : lanes) RETURN_IF_ERROR(lane->stream().WaitFor(start));
  for (int64_t i = 0; i < count; ++i) {
    for (CopyLane* lane : lanes) RETURN_IF_ERROR(lane->Enqueue());
  }
  std::vector<Event> ends;
  for (CopyLane* lane : lanes) ends.push_back(lane->stream().RecordEvent(Timing::kOn));
  std::vector<Nanos> times;
  for (const Event& end : ends) {
    RETURN_IF_ERROR(end.Await());
    ASSIGN_OR_RETURN(times.emplace_back(), end.ElapsedSince(start));
  }
  return times;
}

}  // namespace xla_dev
