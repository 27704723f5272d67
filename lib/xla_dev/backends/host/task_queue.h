#pragma once

#include <cstring>
#include <variant>

#include <absl/container/inlined_vector.h>

#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/backends/host/progress.h"
#include "xla_dev/backends/host/scheduler.h"
#include "xla_dev/backends/host/work_queue.h"

namespace xla_dev::host {

// How far a stream has come. Its markers share this, so it may outlive the stream.
struct Finished {
  void Await(uint64_t target) { tasks.Await(target, waiters); }

  Progress tasks;
  Spinner waiters;
};

// An untimed marker is only a count of tasks, so recording one enqueues nothing.
struct HostMarker final : Marker {
  bool Reached() const { return finished->tasks.Reached(target); }

  std::optional<absl::Status> Poll() const override {
    if (!Reached()) return std::nullopt;
    return absl::OkStatus();
  }
  absl::Status Await() const override {
    finished->Await(target);
    return absl::OkStatus();
  }
  absl::StatusOr<Nanos> ElapsedSince(const Marker& start) const override {
    return time - static_cast<const HostMarker&>(start).time;
  }

  std::shared_ptr<Finished> finished;
  uint64_t target = 0;
  Nanos time = 0;
};

struct CopyTask {
  void* target;
  const void* source;
  size_t size;
};
struct KernelTask {
  HostKernel kernel;
  absl::InlinedVector<uint64_t, 8> arguments;
};
// It repeats what its marker says, which saves the worker a cache miss.
struct WaitTask {
  Progress* progress;
  uint64_t target;
  std::shared_ptr<const Marker> marker;  // Keeps `progress` alive.
};
struct StampTask {
  std::shared_ptr<HostMarker> marker;
};
struct CallbackTask {
  DoneCallback callback;
};
struct CompletionTask {
  StreamHealth::Place place;
  DoneCallback done;
};
using Task = std::variant<CopyTask, KernelTask, WaitTask, StampTask, CallbackTask, CompletionTask>;

// Work is long if it takes about as long as waking a thread.
inline constexpr Nanos kLongTime = 40 * kMicrosecond;
inline constexpr size_t kLongCopy = size_t{512} << 10;

// A stream's tasks, as the scheduler sees them.
class TaskQueue final : public Strand {
 public:
  TaskQueue(Scheduler& scheduler, CompletionQueue& completions, const StreamHealth& health)
      : scheduler_(scheduler), completions_(completions), health_(health) {}

  ~TaskQueue() {
    finished_->Await(pushed());
    scheduler_.Remove(*this);
  }

  uint64_t pushed() const { return tasks_.pushed(); }
  const std::shared_ptr<Finished>& finished() const { return finished_; }

  template <typename Kind>
  void Push(Kind&& task) {
    // Both this pair and the one in Park are sequentially consistent, so one sees the other.
    tasks_.Push(std::forward<Kind>(task));
    if (parked_.load() && parked_.exchange(false)) scheduler_.Watch(*this);
  }

 private:
  // Null unless the task waits for a marker that has not been reached.
  static const WaitTask* Obstacle(const Task& task) {
    const auto* const wait = std::get_if<WaitTask>(&task);
    return wait == nullptr || wait->progress->Reached(wait->target) ? nullptr : wait;
  }

  static bool RunsCode(const Task& task) {
    return std::holds_alternative<KernelTask>(task) || std::holds_alternative<CallbackTask>(task);
  }

  bool IsLong(const Task& task) const {
    const auto* const copy = std::get_if<CopyTask>(&task);
    return copy != nullptr ? copy->size >= kLongCopy : RunsCode(task) && long_code_ >= 2;
  }

  Work Peek() override {
    const Task* const task = tasks_.Front();
    if (task == nullptr || Obstacle(*task) != nullptr) return Work::kNone;
    return IsLong(*task) ? Work::kLong : Work::kBrief;
  }

  bool Park() override {
    if (const Task* const task = tasks_.Front()) {
      const WaitTask* const wait = Obstacle(*task);
      return wait != nullptr &&
             wait->progress->Subscribe(wait->target, [this] { scheduler_.Watch(*this); });
    }
    parked_.store(true);
    return tasks_.Front() == nullptr || !parked_.exchange(false);
  }

  Slice RunSlice(Work work, std::atomic<bool>& may_block) override {
    constexpr int kMostTasks = 64;
    Slice slice;
    Nanos code_started = 0;
    int jobs = 0;
    for (int i = 0; i < kMostTasks && slice.completions == nullptr; ++i) {
      Task* const task = tasks_.Front();
      if (task == nullptr) LetProducerGetAhead();
      if (task == nullptr || Obstacle(*task) != nullptr) break;
      if (RunsCode(*task) || std::holds_alternative<CopyTask>(*task)) {
        if (work == Work::kLong ? jobs > 0 : IsLong(*task)) break;
        if (code_started == 0 && RunsCode(*task)) code_started = Now();
        jobs += 1;
      }
      may_block.store(std::holds_alternative<CallbackTask>(*task), std::memory_order_relaxed);
      std::visit([&](auto& kind) { this->Run(kind, slice); }, *task);
      tasks_.Pop();
      finished_->tasks.Advance(++count_);
      burst_ += 1;
    }
    if (tasks_.Front() == nullptr) burst_ = 0;
    if (code_started != 0) NoteCodeTime((Now() - code_started) / jobs);
    slice.worked = jobs > 0 || slice.completions != nullptr;
    return slice;
  }

  // At a busy producer's heels, each look takes away the line that it is about to write.
  void LetProducerGetAhead() const {
    constexpr int kLongBurst = 16;
    if (burst_ >= kLongBurst) Spinner::Linger(2 * kMicrosecond);
  }

  // Nothing says how long a kernel or a callback will take, so the last few stand for the next.
  void NoteCodeTime(Nanos time) {
    // One that was only a little long may have been interrupted, so it takes two of those.
    constexpr int kMemory = 4;
    const int change = time >= 4 * kLongTime ? 2 : time >= kLongTime ? 1 : -1;
    long_code_ = std::clamp(long_code_ + change, 0, kMemory);
  }

  static void Run(CopyTask& copy, Slice& /*slice*/) {
    std::memcpy(copy.target, copy.source, copy.size);
  }
  static void Run(KernelTask& launch, Slice& /*slice*/) { launch.kernel(launch.arguments.data()); }
  static void Run(WaitTask& /*reached*/, Slice& /*slice*/) {}
  static void Run(StampTask& stamp, Slice& /*slice*/) { stamp.marker->time = Now(); }
  static void Run(CallbackTask& call, Slice& /*slice*/) { call.callback(absl::OkStatus()); }
  void Run(CompletionTask& completion, Slice& slice) {
    if (completions_.PostAndClaim(std::move(completion.done), health_.StatusAt(completion.place)))
      slice.completions = &completions_;
  }

  alignas(kCacheLine) Scheduler& scheduler_;
  CompletionQueue& completions_;
  const StreamHealth& health_;
  const std::shared_ptr<Finished> finished_ = std::make_shared<Finished>();
  std::atomic<bool> parked_ = true;
  WorkQueue<Task> tasks_;

  // The running worker's.
  alignas(kCacheLine) uint64_t count_ = 0;
  int64_t burst_ = 0;
  int long_code_ = 0;
};

}  // namespace xla_dev::host
