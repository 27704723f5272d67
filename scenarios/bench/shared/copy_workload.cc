#include "scenarios/bench/shared/copy_workload.h"

#include <algorithm>

namespace xla_dev {
namespace {

class CopyWorkload final : public Workload {
 public:
  CopyWorkload(CopyLanes lanes, Params derived)
      : lanes_(std::move(lanes)), derived_(std::move(derived)) {}

  Traits traits() const override {
    return {.bytes_per_operation = lanes_.front()->bytes() * std::ssize(lanes_),
            .derived = derived_};
  }

  absl::Status TakeTurn(Turn& turn) override {
    for (const auto& lane : lanes_) RETURN_IF_ERROR(lane->Prepare());
    RETURN_IF_ERROR(turn.MeasureEach([&] {
      for (const auto& lane : lanes_) RETURN_IF_ERROR(lane->Enqueue());
      for (const auto& lane : lanes_) RETURN_IF_ERROR(lane->stream().BlockHostUntilDone());
      return absl::OkStatus();
    }));
    for (const auto& lane : lanes_) RETURN_IF_ERROR(lane->Verify());
    if (!turn.opens_repetition()) return absl::OkStatus();

    std::vector<CopyLane*> lanes;
    for (const auto& lane : lanes_) lanes.push_back(lane.get());
    ASSIGN_OR_RETURN(const std::vector<Nanos> times, TimeCopies(lanes, 1));
    turn.Note("event_ns", static_cast<double>(std::ranges::max(times)));
    return absl::OkStatus();
  }

 private:
  const CopyLanes lanes_;
  const Params derived_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Workload>> MakeCopyWorkload(
    Lab& lab, const std::vector<CopyLane::Route>& routes, int64_t bytes, StreamExecutor* peer,
    Params derived) {
  CopyLanes lanes;
  for (const CopyLane::Route route : routes) {
    ASSIGN_OR_RETURN(lanes.emplace_back(), CopyLane::Create(lab.executor(), route, bytes, peer));
  }
  return std::make_unique<CopyWorkload>(std::move(lanes), std::move(derived));
}

Case PlanCopyCase(Params params) {
  const bool whole = params.integer("bytes") % CopyLane::kGrain == 0;
  return {
      .params = std::move(params),
      .skip_reason =
          whole ? "" : fmt::format("its size must be a multiple of {} bytes", CopyLane::kGrain)};
}

Group PlanCopyGroup(const PlanRequest& request, int64_t bytes, int64_t buffers) {
  // Unless it is named, the size may have been meant for another scenario.
  return {.device_bytes = buffers * bytes,
          .user_chose_size = request.named && request.choices.IsSet("bytes")};
}

Axis CopyBytesAxis() {
  return {.name = "bytes", .help = "the size of one copy or block", .unit = Unit::kBytes, .min = 1};
}

double BytesPerSecond(const CaseResult& result) {
  return 1e9 * static_cast<double>(result.bytes_per_operation) / result.Time();
}

}  // namespace xla_dev
