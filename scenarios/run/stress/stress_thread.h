#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <random>
#include <set>
#include <vector>

#include "scenarios/run/stress/stress.h"
#include "xla_dev/base/status_future.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/jit/xla_device.h"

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

  // Gives whether `status` is OK. An error that no injected fault explains fails the run.
  bool Accept(const absl::Status& status, const char* what);
  void Fail(const absl::Status& error) { fail_(error); }

  // Gives a completion that must fire exactly once, and waits first if too many are outstanding.
  // With a `value`, success also means that `found` holds it. `owner` keeps that memory alive.
  DoneCallback Expect(const char* what, Value value = nullptr, std::span<const uint32_t> found = {},
                      std::shared_ptr<const void> owner = nullptr);

  void AwaitAll();

  // Call this once no completion can fire any more.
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

inline constexpr size_t kMemoryLimit = size_t{128} << 20;

inline constexpr int64_t kVariableWords = 16;

// What the threads of a round share.
struct RoundState {
  Backend& backend;
  XlaDevice& device;
  bool inject_faults;
  LocalLaunch* add_to_variable;  // Null where nothing can be compiled.
  std::shared_ptr<Variable> variable;
};

// One thread's part in a round. It keeps a few tensors and a model of each. What it does depends on
// its seed alone, and never on how an earlier operation turned out: a tensor whose producer failed
// must give an error, and any that gives a value must give the model's.
class StressThread {
 public:
  StressThread(const RoundState& round, CompletionTracker& tracker, std::seed_seq& seed)
      : round_(round), tracker_(tracker), random_(seed) {}

  // Ends by reading every tensor back, and waits for all its completions.
  void Run(int operations);

  // Reads a tensor back, to be compared with `value`.
  void Download(const Tensor& tensor, Value value, const char* what);

  int64_t faults() const { return faults_; }
  uint64_t fingerprint() const { return fingerprint_; }
  // The sum of this thread's updates that the variable accepted.
  const Words& added() const { return added_; }

 private:
  struct HeldBuffer {
    Tensor tensor;
    Value value;  // Null if the place is empty.
  };

  uint32_t Draw(uint32_t bound);
  size_t DrawSize();
  HeldBuffer& DrawFilled();
  // Often gives the tensor that is there already, so that a write has to wait for its readers.
  HeldBuffer& DrawTarget(const HeldBuffer* source, size_t words);

  void Step();
  void Upload(HeldBuffer& target);
  void RunKernel();
  void CopyOnDevice();
  void BorrowStreams();
  void UpdateVariable();
  void InjectFault();

  // Null after an error, which fails the run.
  std::shared_ptr<const DeviceContext> Context();
  StreamPool::Lease Borrow();
  Tensor NewTensor(size_t words, Placement placement = Placement::kDevice) const;

  const RoundState& round_;
  CompletionTracker& tracker_;
  std::mt19937 random_;
  std::array<HeldBuffer, 8> held_;
  std::set<StreamId> broken_;  // Streams that had failed when this thread gave them back.
  Words added_ = Words(kVariableWords);
  int64_t faults_ = 0;
  uint64_t fingerprint_ = 0;
};

}  // namespace xla_dev::run
