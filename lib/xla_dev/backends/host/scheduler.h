#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <thread>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/spinner.h"
#include "xla_dev/stream_executor/completion_queue.h"

namespace xla_dev::host {

// A queue whose tasks run in order, on one worker at a time.
class Strand {
 public:
  // Brief work is done sooner by a worker that is awake than another could be woken for it.
  enum class Work : uint8_t { kNone, kBrief, kLong };

  struct Slice {
    bool worked = false;                     // It did more than pass waits and read the clock.
    CompletionQueue* completions = nullptr;  // Has been claimed, and the worker must run it.
  };

  virtual Work Peek() = 0;

  // Runs one long task, or some brief ones. `may_block` is true while a user's code runs.
  virtual Slice RunSlice(Work work, std::atomic<bool>& may_block) = 0;

  // Arranges for Scheduler::Watch to be called once there is work. False if there is some now.
  virtual bool Park() = 0;

 protected:
  ~Strand() = default;

 private:
  friend class Scheduler;
  bool running_ = false;
  bool watched_ = false;
};

// Runs any number of strands on as many workers as there are cores. Thread-safe.
//
// Workers poll the strands that have had work lately, so that a hand-off to one, or between two,
// is a store and a load. Before the last polling worker sleeps or starts on something long, it
// parks the strands without work, and wakes another for the rest.
//
// A task may take longer than it was expected to, and a user's code may block for good. A monitor
// notices that within 8 ms, and lets another worker take over.
class Scheduler {
 public:
  explicit Scheduler(int cores);  // Throws std::system_error if a thread cannot be started.
  ~Scheduler();                   // Every strand has been removed by then.

  // For a new or parked strand that has work now.
  void Watch(Strand& strand);

  // Waits until no worker has the strand. It must have no more work.
  void Remove(Strand& strand);

 private:
  // What a worker that is awake is doing. One that is blocked needs no core.
  enum State : uint8_t { kPolling, kInBriefWork, kInLongWork, kBlocked, kStates };

  struct alignas(128) Worker {
    State state = kPolling;
    std::atomic<uint64_t> steps = 0;  // Odd while it runs something.
    std::atomic<bool> may_block = false;

    std::atomic<int> core = -1;  // Where it last ran, while it is awake.
    Nanos moved = 0;
    uint64_t steps_seen = 0;  // By the monitor.
    std::thread thread;
  };

  struct Job {
    Strand* strand = nullptr;
    Strand::Work work = Strand::Work::kNone;
    bool wakes_another = false;
  };

  void Work(Worker& worker);
  bool AwaitWakeUp();
  void FindOwnCore(Worker& worker);
  void RunUntilIdle(Worker& worker);
  void Run(Worker& worker, const Job& job);

  Job TakeJob(Worker& worker) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetState(Worker& worker, State state) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool ParkIdleStrands() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool CallForHelp() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool HandOver() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  int attentive() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return counts_[kPolling] + counts_[kInBriefWork];
  }
  int cores_in_use() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return attentive() + counts_[kInLongWork];
  }

  void WakeWorker();
  void StartWorker() ABSL_EXCLUSIVE_LOCKS_REQUIRED(threads_mutex_);
  void Monitor();
  bool Inspect(Worker& worker) ABSL_EXCLUSIVE_LOCKS_REQUIRED(threads_mutex_);
  void Stop();

  const int cores_;

  alignas(128) BriefMutex mutex_;
  std::deque<Strand*> watched_ ABSL_GUARDED_BY(mutex_);  // Without those that are running.
  std::array<int, kStates> counts_ ABSL_GUARDED_BY(mutex_) = {};

  alignas(128) std::atomic<size_t> awake_ = 0;  // With those that are on their way.
  std::atomic<int> wakers_core_ = -1;
  Mutex threads_mutex_;  // Is taken before `mutex_`.
  std::condition_variable worker_wanted_;
  std::condition_variable monitor_wanted_;
  std::deque<Worker> workers_ ABSL_GUARDED_BY(threads_mutex_);
  int wake_ups_ ABSL_GUARDED_BY(threads_mutex_) = 0;
  bool monitor_asleep_ ABSL_GUARDED_BY(threads_mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(threads_mutex_) = false;
  std::thread monitor_;
};

}  // namespace xla_dev::host
