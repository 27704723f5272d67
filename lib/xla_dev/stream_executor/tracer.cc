#include "xla_dev/stream_executor/tracer.h"

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<std::unique_ptr<Tracer>> Tracer::Create(StreamExecutor& executor, size_t limit) {
  XLA_DEV_ASSIGN_OR_RETURN(const Stream::Ptr stream, executor.CreateStream());
  const Event origin = stream->RecordEvent(Timing::kOn);
  XLA_DEV_RETURN_IF_ERROR(origin.Await());
  return std::unique_ptr<Tracer>(new Tracer(executor, limit, origin.marker_));
}

absl::StatusOr<Timeline> Tracer::Finish() {
  Pause();
  return log_->Resolve(*origin_);
}

}  // namespace xla_dev
