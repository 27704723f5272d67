#pragma once

#include <deque>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include <absl/functional/any_invocable.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/status_future.h"
#include "xla_dev/stream_executor/event.h"
#include "xla_dev/stream_executor/marker.h"

namespace xla_dev {

// Runs one executor's completions, one at a time, away from the threads that drive its streams. It
// never waits for a device, so a stalled stream delays no other's completions. Thread-safe.
class CompletionThread {
 public:
  using Task = absl::AnyInvocable<void()>;

  CompletionThread();
  ~CompletionThread();

  void Post(Task task);

  // For back ends whose own notifications would hold the stream up: polls `marker`, and calls
  // `done` with its status. The markers of one stream are served in order.
  void PostWhenFinished(StreamId stream, std::shared_ptr<const Marker> marker, DoneCallback done);

  // Returns once everything that was posted or finished before the call has run and been destroyed.
  void Flush();

  // Keeps Quiesce from returning while the token lives.
  [[nodiscard]] std::shared_ptr<void> Hold();

  // Returns once nothing is queued, polled, running or held.
  void Quiesce();

 private:
  struct Watch {
    StreamId stream;
    std::shared_ptr<const Marker> marker;
    DoneCallback done;
  };

  void Run();
  bool RunFinishedWatches();

  Mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable became_idle_;
  std::vector<Task> tasks_ ABSL_GUARDED_BY(mutex_);
  std::vector<Watch> new_watches_ ABSL_GUARDED_BY(mutex_);
  int holds_ ABSL_GUARDED_BY(mutex_) = 0;
  bool idle_ ABSL_GUARDED_BY(mutex_) = true;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::map<StreamId, std::deque<Watch>> watches_;  // The thread's own.
  std::thread thread_;
};

}  // namespace xla_dev
