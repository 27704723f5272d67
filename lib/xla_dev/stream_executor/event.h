#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <absl/status/statusor.h>

#include "xla_dev/stream_executor/marker.h"
#include "xla_dev/stream_executor/stream_health.h"

namespace xla_dev {

class StreamExecutor;

// Unique within a process. Unlike a stream's address, it is never used again. 0 is no stream.
using StreamId = uint64_t;

// The work that a stream held when Stream::RecordEvent was called, and how that work ended.
//
// An event is a value: copies refer to the same work, and assigning a new record to one changes
// neither its copies nor earlier waits. A default event is unrecorded, and so complete.
class Event {
 public:
  Event() = default;

  bool recorded() const { return health_ != nullptr; }
  StreamId stream_id() const { return stream_id_; }

  // Whether this event, once finished, shows that the work of `other` has finished too.
  bool Covers(const Event& other) const {
    return stream_id_ == other.stream_id_ && sequence_ >= other.sequence_;
  }

  // Nothing while the work is pending; then its status.
  std::optional<absl::Status> Poll() const;
  absl::Status Await() const;

  // Whether the work is known to have stopped, well or badly. A callback cannot ask the device, so
  // there a recorded event is never finished.
  bool IsFinished() const;

  // By the device's clock. Both events must be complete, timed and of one device.
  absl::StatusOr<Nanos> ElapsedSince(const Event& start) const;

 private:
  friend class Stream;
  friend class Tracer;

  absl::Status Outcome(const absl::Status& device_status) const;

  const StreamExecutor* executor_ = nullptr;
  StreamId stream_id_ = 0;
  uint64_t sequence_ = 0;
  Timing timing_ = Timing::kOff;
  std::shared_ptr<const Marker> marker_;  // Null if the device could not record.
  std::shared_ptr<const StreamHealth> health_;
  StreamHealth::Place place_;
};

}  // namespace xla_dev
