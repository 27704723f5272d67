#include "xla_dev/stream_executor/completion_thread.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {
namespace {

// The pause between polls is a fiftieth of the time waited so far, so that it adds little to any
// wait and a long one costs little CPU.
std::chrono::nanoseconds PollPause(Nanos waited) {
  return std::chrono::nanoseconds(std::clamp(waited / 50, 5 * kMicrosecond, kMillisecond));
}

}  // namespace

CompletionThread::CompletionThread() : thread_([this] { Run(); }) {}

CompletionThread::~CompletionThread() {
  Quiesce();
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_one();
  thread_.join();
}

void CompletionThread::Post(Task task) {
  {
    const MutexLock lock(mutex_);
    tasks_.push_back(std::move(task));
    idle_ = false;
  }
  work_arrived_.notify_one();
}

void CompletionThread::PostWhenFinished(StreamId stream, std::shared_ptr<const Marker> marker,
                                        DoneCallback done) {
  {
    const MutexLock lock(mutex_);
    new_watches_.push_back({stream, std::move(marker), std::move(done)});
    idle_ = false;
  }
  work_arrived_.notify_one();
}

void CompletionThread::Flush() {
  const StatusFuture reached;
  Post([tell = reached.Callback()]() mutable { tell(absl::OkStatus()); });
  reached.Await().IgnoreError();
}

std::shared_ptr<void> CompletionThread::Hold() {
  const MutexLock lock(mutex_);
  ++holds_;
  return {nullptr, [this](void*) {
            const MutexLock release(mutex_);
            --holds_;
            became_idle_.notify_all();
          }};
}

void CompletionThread::Quiesce() {
  MutexLock lock(mutex_);
  while (!idle_ || holds_ > 0) lock.Wait(became_idle_);
}

void CompletionThread::Run() {
  pthread_setname_np(pthread_self(), "xla-completions");
  prctl(PR_SET_TIMERSLACK, kMicrosecond);  // By default a short pause lasts 50 µs more.
  const ScopedThreadRole role(ThreadRole::kCompletion);
  std::vector<Task> tasks;
  std::vector<Watch> arrivals;
  Nanos last_activity = Now();
  while (true) {
    {
      MutexLock lock(mutex_);
      if (tasks_.empty() && new_watches_.empty()) {
        if (stopping_) return;
        if (watches_.empty()) {
          idle_ = true;
          became_idle_.notify_all();
          lock.Wait(work_arrived_);
        } else {
          lock.WaitFor(work_arrived_, PollPause(Now() - last_activity));
        }
      }
      tasks.swap(tasks_);
      arrivals.swap(new_watches_);
    }
    for (Watch& watch : arrivals) watches_[watch.stream].push_back(std::move(watch));
    // Watches go first: a Flush among the tasks promises that the finished ones have run.
    if (RunFinishedWatches() || !arrivals.empty()) last_activity = Now();
    for (Task& task : tasks) std::exchange(task, nullptr)();
    tasks.clear();
    arrivals.clear();
  }
}

bool CompletionThread::RunFinishedWatches() {
  bool ran = false;
  for (auto& [stream, queue] : watches_) {
    while (!queue.empty()) {
      std::optional<absl::Status> status = queue.front().marker->Poll();
      if (!status) break;
      queue.front().done(*std::move(status));
      queue.pop_front();
      ran = true;
    }
  }
  std::erase_if(watches_, [](const auto& entry) { return entry.second.empty(); });
  return ran;
}

}  // namespace xla_dev
