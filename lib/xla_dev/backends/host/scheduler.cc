#include "xla_dev/backends/host/scheduler.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "xla_dev/base/affinity.h"
#include "xla_dev/base/spinner.h"

namespace xla_dev::host {
namespace {

// Past this many strands, polling those without work costs more than parking them.
constexpr size_t kMostPolled = 16;
constexpr std::chrono::milliseconds kMonitorPeriod(4);

}  // namespace

Scheduler::Scheduler(int cores) : cores_(cores) {
  try {
    const MutexLock lock(threads_mutex_);
    StartWorker();
    monitor_ = std::thread([this] { Monitor(); });
  } catch (const std::system_error&) {
    Stop();
    throw;
  }
}

Scheduler::~Scheduler() { Stop(); }

void Scheduler::Stop() {
  std::vector<std::thread> threads;
  {
    const MutexLock lock(threads_mutex_);
    stopping_ = true;
    for (Worker& worker : workers_) threads.push_back(std::move(worker.thread));
  }
  worker_wanted_.notify_all();
  monitor_wanted_.notify_one();
  for (std::thread& thread : threads) thread.join();
  if (monitor_.joinable()) monitor_.join();
}

void Scheduler::Watch(Strand& strand) {
  bool wakes = false;
  {
    const BriefLock lock(mutex_);
    watched_.push_back(&strand);
    strand.watched_ = true;
    wakes = CallForHelp();
  }
  if (wakes) WakeWorker();
}

void Scheduler::Remove(Strand& strand) {
  for (;; std::this_thread::yield()) {
    const BriefLock lock(mutex_);
    if (strand.running_) continue;
    if (strand.watched_) std::erase(watched_, &strand);
    return;
  }
}

// For work that is waiting. Whether the caller has to wake a worker, which counts as polling now.
// The last core is left to the thread that enqueues, unless all that are awake are in long work.
bool Scheduler::CallForHelp() {
  if (counts_[kPolling] > 0 || cores_in_use() >= (attentive() > 0 ? cores_ - 1 : cores_)) {
    return false;
  }
  ++counts_[kPolling];
  ++awake_;
  Spinner::CountBusyCores(1);
  return true;
}

// Whether any strand with work is left.
bool Scheduler::ParkIdleStrands() {
  std::erase_if(watched_, [](Strand* strand) { return !(strand->watched_ = !strand->Park()); });
  return !watched_.empty();
}

// For when a worker has stopped polling. Whether the caller has to wake another.
bool Scheduler::HandOver() {
  if (attentive() > 0) return false;
  return (watched_.size() > kMostPolled || ParkIdleStrands()) && CallForHelp();
}

void Scheduler::SetState(Worker& worker, State state) {
  if (worker.state == kBlocked || state == kBlocked) {
    Spinner::CountBusyCores(int{worker.state == kBlocked} - int{state == kBlocked});
  }
  --counts_[std::exchange(worker.state, state)];
  ++counts_[state];
}

Scheduler::Job Scheduler::TakeJob(Worker& worker) {
  Job job;
  for (auto next = watched_.begin(); next != watched_.end() && job.strand == nullptr;) {
    Strand& strand = **next;
    job.work = strand.Peek();
    if (job.work != Strand::Work::kNone) job.strand = &strand;
    if (job.strand != nullptr || (watched_.size() > kMostPolled && strand.Park())) {
      strand.watched_ = false;
      next = watched_.erase(next);
    } else {
      ++next;
    }
  }
  if (job.strand == nullptr) return job;

  job.strand->running_ = true;
  worker.steps.store(worker.steps + 1, std::memory_order_relaxed);
  if (job.work == Strand::Work::kLong) {
    SetState(worker, kInLongWork);
    job.wakes_another = HandOver();
  } else {
    SetState(worker, kInBriefWork);
    const auto has_work = [](Strand* other) { return other->Peek() != Strand::Work::kNone; };
    job.wakes_another =
        cores_in_use() < cores_ - 1 && std::ranges::any_of(watched_, has_work) && CallForHelp();
  }
  return job;
}

void Scheduler::Run(Worker& worker, const Job& job) {
  if (job.work == Strand::Work::kLong) worker.core = sched_getcpu();
  if (job.wakes_another) WakeWorker();
  const Strand::Slice slice = job.strand->RunSlice(job.work, worker.may_block);
  const auto finish = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    SetState(worker, kPolling);
    worker.steps.store(worker.steps + 1, std::memory_order_relaxed);
  };
  {
    const BriefLock lock(mutex_);
    job.strand->running_ = false;
    job.strand->watched_ = true;
    // Behind those that it has made ready, which find their data in this core's cache.
    slice.worked ? watched_.push_back(job.strand) : watched_.push_front(job.strand);
    if (slice.completions == nullptr) return finish();
    SetState(worker, kInBriefWork);
  }
  // With the strand given back, so that its later work does not wait for them.
  worker.may_block.store(true, std::memory_order_relaxed);
  slice.completions->RunClaimed();
  worker.may_block.store(false, std::memory_order_relaxed);
  const BriefLock lock(mutex_);
  finish();
}

void Scheduler::RunUntilIdle(Worker& worker) {
  // While another worker is attentive, this one stays only if more long work is likely.
  constexpr Nanos kLongWorkRecent = 50 * kMicrosecond;
  thread_local Spinner spinner(Spinner::WhenCrowded::kYield);
  for (Nanos needed_until = 0;;) {
    Job job;
    spinner.SpinUntil([&] {
      const BriefLock lock(mutex_);
      job = TakeJob(worker);
      return job.strand != nullptr || (attentive() > 1 && Now() > needed_until);
    });
    if (job.strand != nullptr) {
      Run(worker, job);
      if (job.work == Strand::Work::kLong) needed_until = Now() + kLongWorkRecent;
      continue;
    }
    const BriefLock lock(mutex_);
    if (attentive() == 1 && ParkIdleStrands()) continue;
    --counts_[kPolling];
    --awake_;
    Spinner::CountBusyCores(-1);
    return;
  }
}

// Linux often starts a thread on a busy core, and leaves it there for milliseconds. Sharing with
// another worker is worst, since a thread that enqueues will soon wait.
void Scheduler::FindOwnCore(Worker& worker) {
  worker.core = sched_getcpu();
  if (cores_ == 1 || Now() - worker.moved < kMillisecond / 4) return;
  std::vector<int> taken;
  {
    const MutexLock lock(threads_mutex_);
    for (const Worker& other : workers_) {
      if (&other != &worker && !other.may_block && other.core >= 0) taken.push_back(other.core);
    }
  }
  if (std::ssize(taken) + 1 < cores_) taken.push_back(wakers_core_);
  const auto is_taken = [&](int core) { return std::ranges::count(taken, core) > 0; };
  if (!is_taken(worker.core)) return;
  std::vector<int> free = AllowedCpus();
  std::erase_if(free, is_taken);
  const ScopedAffinity elsewhere(free);
  worker.core = sched_getcpu();
  worker.moved = Now();
}

void Scheduler::Work(Worker& worker) {
  pthread_setname_np(pthread_self(), "xla-streams");
  while (AwaitWakeUp()) {
    FindOwnCore(worker);
    RunUntilIdle(worker);
    worker.core = -1;
  }
}

bool Scheduler::AwaitWakeUp() {
  MutexLock lock(threads_mutex_);
  while (wake_ups_ == 0 && !stopping_) lock.Wait(worker_wanted_);
  --wake_ups_;
  return !stopping_;
}

void Scheduler::WakeWorker() {
  wakers_core_ = sched_getcpu();
  bool needs_monitor = false;
  {
    const MutexLock lock(threads_mutex_);
    ++wake_ups_;
    needs_monitor = std::exchange(monitor_asleep_, false) || workers_.size() < awake_;
  }
  worker_wanted_.notify_one();
  if (needs_monitor) monitor_wanted_.notify_one();
}

void Scheduler::StartWorker() {
  Worker& worker = workers_.emplace_back();
  try {
    worker.thread = std::thread([this, &worker] { Work(worker); });
  } catch (const std::system_error&) {
    workers_.pop_back();
    throw;
  }
}

// Whether the worker has done anything since the last look. One that is still in the same task is
// no longer counted on.
bool Scheduler::Inspect(Worker& worker) {
  const uint64_t steps = worker.steps.load(std::memory_order_relaxed);
  if (steps != std::exchange(worker.steps_seen, steps)) return true;
  if (steps % 2 == 0) return false;
  const BriefLock lock(mutex_);
  if (worker.steps != steps) return true;
  SetState(worker, worker.may_block ? kBlocked : kInLongWork);
  if (HandOver()) {
    ++wake_ups_;
    worker_wanted_.notify_one();
  }
  return true;
}

// It also starts the workers, so that none inherits the CPUs of a thread that happened to enqueue.
void Scheduler::Monitor() {
  pthread_setname_np(pthread_self(), "xla-monitor");
  MutexLock lock(threads_mutex_);
  for (auto next_look = std::chrono::steady_clock::now(); !stopping_;) {
    bool active = true;
    if (const auto now = std::chrono::steady_clock::now(); now >= next_look) {
      next_look = now + kMonitorPeriod;
      active = awake_ > 0;
      for (Worker& worker : workers_) active |= Inspect(worker);
    }
    try {
      while (workers_.size() < awake_) StartWorker();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the others do the work.
    }
    monitor_asleep_ = !active;
    active ? lock.WaitFor(monitor_wanted_, kMonitorPeriod) : lock.Wait(monitor_wanted_);
  }
}

}  // namespace xla_dev::host
