#include "xla_dev/stream_executor/event.h"

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {

absl::Status Event::Outcome(const absl::Status& device_status) const {
  absl::Status status = health_->StatusAt(place_);
  status.Update(device_status);
  return status;
}

std::optional<absl::Status> Event::Poll() const {
  if (!recorded()) return absl::OkStatus();
  XLA_DEV_RETURN_IF_ERROR(CheckMayUseDevice());
  const std::optional<absl::Status> device_status = marker_ ? marker_->Poll() : absl::OkStatus();
  if (!device_status) return std::nullopt;
  return Outcome(*device_status);
}

absl::Status Event::Await() const {
  if (!recorded()) return absl::OkStatus();
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  return Outcome(marker_ ? marker_->Await() : absl::OkStatus());
}

bool Event::IsFinished() const {
  return !recorded() || (CurrentThreadRole() != ThreadRole::kCallback && Poll().has_value());
}

absl::StatusOr<Nanos> Event::ElapsedSince(const Event& start) const {
  for (const Event* event : {&start, this}) {
    if (event->timing_ == Timing::kOff) return InvalidArgument("the event was not timed");
    const std::optional<absl::Status> status = event->Poll();
    if (!status) return FailedPrecondition("the event is not complete");
    XLA_DEV_RETURN_IF_ERROR(*status);
  }
  if (start.executor_ != executor_) return InvalidArgument("the events are of different devices");
  return marker_->ElapsedSince(*start.marker_);
}

}  // namespace xla_dev
