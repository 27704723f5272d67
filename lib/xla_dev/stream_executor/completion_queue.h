#pragma once

#include <atomic>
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

// Runs one executor's completions, one at a time and in order: on the thread that saw the work
// finish, where that may, and otherwise on a thread of its own. It never waits for a device, so a
// stalled stream delays no other's completions. Thread-safe.
class CompletionQueue {
 public:
  using Task = absl::AnyInvocable<void()>;

  CompletionQueue();
  ~CompletionQueue();

  void Post(Task task);

  // Posts `done`, to be called with `status`, and wakes nobody. True if no other thread is running
  // completions: then the caller must call RunClaimed.
  [[nodiscard]] bool PostAndClaim(DoneCallback done, absl::Status status);
  void RunClaimed();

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

  // Either a task, or `done` and its status.
  struct Entry {
    Task task;
    DoneCallback done;
    absl::Status status;
  };

  void Run();
  bool AwaitWork(Nanos& last_activity);
  bool RunFinishedWatches();
  void RunEntries();

  alignas(64) Mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable became_idle_;
  std::vector<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::vector<Watch> new_watches_ ABSL_GUARDED_BY(mutex_);
  int holds_ ABSL_GUARDED_BY(mutex_) = 0;
  bool claimed_ ABSL_GUARDED_BY(mutex_) = false;
  bool watching_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::atomic<bool> has_news_ = false;  // For the thread, while it spins.

  // These belong to whoever has the claim.
  std::vector<Entry> running_;
  std::map<StreamId, std::deque<Watch>> watches_;

  std::thread thread_;
};

}  // namespace xla_dev
