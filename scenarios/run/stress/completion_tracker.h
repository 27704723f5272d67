#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "scenarios/run/stress/stress.h"
#include "xla_dev/base/status_future.h"

namespace xla_dev::run {

using Words = std::vector<uint32_t>;

// What the model says that a value is. Work that is still queued keeps the one it was promised.
using Value = std::shared_ptr<const Words>;

// Accounts for every completion and every error of one thread in one round. Thread-safe.
class CompletionTracker {
 public:
  static constexpr int kMostOutstanding = 16;

  // Without `inject_faults`, any error fails the run.
  CompletionTracker(bool inject_faults, std::function<void(const absl::Status&)> fail)
      : inject_faults_(inject_faults), fail_(std::move(fail)) {}

  // Gives whether it is OK. An error that no injected fault explains fails the run.
  bool Accept(const absl::Status& status, const char* what);
  void Fail(const absl::Status& error) { fail_(error); }

  // A completion that must fire exactly once. It waits while too many are outstanding. With a
  // value, success also means that `found` has it; `owner` keeps that memory alive.
  DoneCallback Expect(const char* what, Value value = nullptr, std::span<const uint32_t> found = {},
                      std::shared_ptr<const void> owner = nullptr);

  void AwaitAll();

  // Once nothing can fire any more.
  void AddTo(StressTally& tally) const;

 private:
  void Compare(const char* what, const Words& value, std::span<const uint32_t> found);

  const bool inject_faults_;
  const std::function<void(const absl::Status&)> fail_;
  mutable Mutex mutex_;
  std::condition_variable fired_;
  std::deque<int> firings_ ABSL_GUARDED_BY(mutex_);
  int outstanding_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<int64_t> verified_ = 0;
  std::atomic<int64_t> spoilt_ = 0;
};

// The errors that faults are injected with.
absl::Status InjectedError();
inline constexpr size_t kMemoryLimit = size_t{128} << 20;

}  // namespace xla_dev::run
