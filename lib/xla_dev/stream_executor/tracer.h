#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "xla_dev/base/timeline.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

// Records what the streams of one device do. Each operation then costs two timed events, so trace
// apart from what is measured. Without a tracer that is on, an operation pays for reading one flag.
class Tracer {
 public:
  // Keeps the first `limit` operations. It begins paused.
  static absl::StatusOr<std::unique_ptr<Tracer>> Create(StreamExecutor& executor, size_t limit);

  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { Pause(); }

  // Of a device's tracers, only one may be on at a time.
  void Resume() { executor_.SetTraceLog(log_); }
  void Pause() { executor_.SetTraceLog(nullptr); }

  // Pauses, and waits for the operations that were recorded.
  absl::StatusOr<Timeline> Finish();

 private:
  Tracer(StreamExecutor& executor, size_t limit, std::shared_ptr<const Marker> origin)
      : executor_(executor), log_(std::make_shared<TraceLog>(limit)), origin_(std::move(origin)) {}

  StreamExecutor& executor_;
  const std::shared_ptr<TraceLog> log_;
  const std::shared_ptr<const Marker> origin_;
};

}  // namespace xla_dev
