#pragma once

#include <array>
#include <random>
#include <set>

#include "scenarios/run/stress/completion_tracker.h"
#include "xla_dev/jit/launch_ops.h"
#include "xla_dev/jit/xla_device.h"

namespace xla_dev::run {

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
  // The sum of its updates that the variable accepted.
  const Words& added() const { return added_; }

 private:
  struct Held {
    Tensor tensor;
    Value value;  // Null if the place is empty.
  };

  uint32_t Draw(uint32_t bound);
  size_t DrawSize();
  Held& DrawFilled();
  // Often the tensor that is there already, so that a write has to wait for its readers.
  Held& DrawTarget(const Held* source, size_t words);

  void Step();
  void Upload(Held& target);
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
  std::array<Held, 8> held_;
  std::set<StreamId> broken_;  // Streams that had failed when it gave them back.
  Words added_ = Words(kVariableWords);
  int64_t faults_ = 0;
  uint64_t fingerprint_ = 0;
};

}  // namespace xla_dev::run
