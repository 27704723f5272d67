#include "scenarios/workloads/stream_gate.h"

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::Status StreamGate::Close(Stream& stream) {
  // On a stream of its own: behind a callback, every wait for `stream` would add another.
  XLA_DEV_ASSIGN_OR_RETURN(holder_, stream.executor().CreateStream());
  XLA_DEV_RETURN_IF_ERROR(holder_->Callback(
      [opened = opened_.get_future(), closed = closed_](const absl::Status& status) {
        opened.wait_for(std::chrono::milliseconds(200));
        *closed = false;
        return status;
      }));
  const Event opening = holder_->RecordEvent();
  XLA_DEV_RETURN_IF_ERROR(holder_->status());
  return stream.OrderAfter(opening);
}

bool StreamGate::Open() {
  if (!closed_->exchange(false)) return false;
  opened_.set_value();
  return true;
}

absl::StatusOr<std::optional<Nanos>> TimeOnDevice(Stream& stream, bool gated,
                                                  absl::FunctionRef<absl::Status()> enqueue) {
  StreamGate gate;
  if (gated) XLA_DEV_RETURN_IF_ERROR(gate.Close(stream));
  const Event start = stream.RecordEvent(Timing::kOn);
  absl::Status status = enqueue();
  const Event end = stream.RecordEvent(Timing::kOn);
  const bool held = gate.Open();
  status.Update(end.Await());  // Even after a refusal, for the work before it.
  XLA_DEV_RETURN_IF_ERROR(status);
  XLA_DEV_ASSIGN_OR_RETURN(const Nanos elapsed, end.ElapsedSince(start));
  return held ? std::optional(elapsed) : std::nullopt;
}

}  // namespace xla_dev
