#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/stream_executor/marker.h"

namespace xla_dev {

// Whether a stream has failed, and from where in its order. Events and completions share it, so it
// can outlive the stream. Thread-safe.
//
// A rejected operation fails at once. A callback fails later, when more work may be queued behind
// it. So a place in the stream is what had failed by then, plus the number of callbacks before it.
// It has its own cache line, apart from the count of its owners, which every event changes.
class alignas(64) StreamHealth {
 public:
  struct Place {
    bool failed = false;
    uint64_t callbacks = 0;
  };

  bool ok() const { return error_.ok(); }
  absl::Status status() const { return error_.status(); }

  // After all that has been enqueued.
  Place End() const { return {!ok(), callbacks_enqueued_.load()}; }

  // Whether StatusAt(place) is final.
  bool IsSettled(Place place) const {
    return place.failed || callbacks_finished_.load() >= place.callbacks;
  }

  absl::Status StatusAt(Place place) const {
    return place.failed || first_failed_callback_.load() < place.callbacks ? status()
                                                                           : absl::OkStatus();
  }

  // Fails the places taken from now on.
  void Fail(const absl::Status& error) { error_.Update(error); }

  // Returns the place just before the new callback.
  Place BeginCallback() { return {!ok(), callbacks_enqueued_.fetch_add(1)}; }

  void FinishCallback(Place place, const absl::Status& result) {
    if (!result.ok()) {
      error_.Update(result);
      uint64_t first = first_failed_callback_.load();
      while (place.callbacks < first &&
             !first_failed_callback_.compare_exchange_weak(first, place.callbacks)) {
      }
    }
    callbacks_finished_.fetch_add(1);
  }

 private:
  FirstError error_;
  std::atomic<uint64_t> callbacks_enqueued_ = 0;
  std::atomic<uint64_t> callbacks_finished_ = 0;
  std::atomic<uint64_t> first_failed_callback_ = std::numeric_limits<uint64_t>::max();
};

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
