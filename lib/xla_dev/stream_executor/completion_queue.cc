#include "xla_dev/stream_executor/completion_queue.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {
namespace {

// For so long after anything has happened, markers are polled without a pause.
constexpr Nanos kBusyPolling = 200 * kMicrosecond;

// After that, the pause between polls is a fiftieth of the time waited so far, so that it adds
// little to any wait and a long one costs little CPU.
std::chrono::nanoseconds PollPause(Nanos waited) {
  return std::chrono::nanoseconds(std::clamp(waited / 50, 5 * kMicrosecond, kMillisecond));
}

}  // namespace

CompletionQueue::CompletionQueue() : thread_([this] { Run(); }) {}

CompletionQueue::~CompletionQueue() {
  Quiesce();
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_one();
  thread_.join();
}

void CompletionQueue::Post(Task task) {
  {
    const MutexLock lock(mutex_);
    entries_.push_back({.task = std::move(task)});
    has_news_ = true;
  }
  work_arrived_.notify_one();
}

bool CompletionQueue::PostAndClaim(DoneCallback done, absl::Status status) {
  const MutexLock lock(mutex_);
  entries_.push_back({.done = std::move(done), .status = std::move(status)});
  return !std::exchange(claimed_, true);
}

void CompletionQueue::RunClaimed() {
  const ScopedThreadRole role(ThreadRole::kCompletion);
  while (true) {
    {
      const MutexLock lock(mutex_);
      if (entries_.empty()) {
        claimed_ = false;
        became_idle_.notify_all();
        if (watching_) work_arrived_.notify_one();
        return;
      }
      running_.swap(entries_);
    }
    RunEntries();
  }
}

void CompletionQueue::RunEntries() {
  for (Entry& entry : running_) {
    entry.task ? entry.task() : entry.done(std::move(entry.status));
    entry = {};
  }
  running_.clear();
}

void CompletionQueue::PostWhenFinished(StreamId stream, std::shared_ptr<const Marker> marker,
                                       DoneCallback done) {
  {
    const MutexLock lock(mutex_);
    new_watches_.push_back({stream, std::move(marker), std::move(done)});
    watching_ = true;
    has_news_ = true;
  }
  work_arrived_.notify_one();
}

void CompletionQueue::Flush() {
  const StatusFuture reached;
  Post([tell = reached.Callback()]() mutable { tell(absl::OkStatus()); });
  reached.Await().IgnoreError();
}

std::shared_ptr<void> CompletionQueue::Hold() {
  const MutexLock lock(mutex_);
  ++holds_;
  return {nullptr, [this](void*) {
            const MutexLock release(mutex_);
            --holds_;
            became_idle_.notify_all();
          }};
}

void CompletionQueue::Quiesce() {
  MutexLock lock(mutex_);
  while (claimed_ || watching_ || !entries_.empty() || holds_ > 0) lock.Wait(became_idle_);
}

// Takes the claim, once there is something to run or to poll. False if the queue is stopping.
bool CompletionQueue::AwaitWork(Nanos& last_activity) {
  MutexLock lock(mutex_);
  if (entries_.empty() && new_watches_.empty() && watching_)
    lock.WaitFor(work_arrived_, PollPause(Now() - last_activity));
  while (claimed_ || (entries_.empty() && !watching_)) {
    if (stopping_) return false;
    lock.Wait(work_arrived_);
  }
  claimed_ = true;
  has_news_ = false;
  running_.swap(entries_);
  if (!new_watches_.empty()) last_activity = Now();
  for (Watch& watch : new_watches_) watches_[watch.stream].push_back(std::move(watch));
  new_watches_.clear();
  return true;
}

void CompletionQueue::Run() {
  pthread_setname_np(pthread_self(), "xla-completions");
  prctl(PR_SET_TIMERSLACK, kMicrosecond);  // By default a short pause lasts 50 µs more.
  const ScopedThreadRole role(ThreadRole::kCompletion);
  Spinner spinner;
  for (Nanos last_activity = Now(); AwaitWork(last_activity);) {
    // Watches go first: a Flush among the entries promises that the finished ones have run.
    if (RunFinishedWatches()) last_activity = Now();
    RunEntries();
    // Short work is seen as it ends, and not a pause later.
    while (!watches_.empty() && Now() - last_activity < kBusyPolling && !has_news_ &&
           spinner.SpinUntil([&] { return has_news_ || RunFinishedWatches(); })) {
      last_activity = Now();
    }

    const MutexLock lock(mutex_);
    watching_ = !watches_.empty() || !new_watches_.empty();
    claimed_ = false;
    became_idle_.notify_all();
  }
}

bool CompletionQueue::RunFinishedWatches() {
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
