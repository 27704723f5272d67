#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

#include <absl/status/status.h>

#include "xla_dev/base/first_error.h"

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

}  // namespace xla_dev
