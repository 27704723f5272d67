#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scenarios/bench/harness/testbed.h"
#include "scenarios/bench/harness/user_program.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/runtime/backend.h"

namespace xla_dev::bench {

// Who takes part in the collectives of a run.
struct ClusterSetup {
  int process = 0;
  int processes = 1;
  std::vector<int> devices;  // Of this process. A device of the host can carry several ranks.
  std::string folder;        // The session's folder, in which several processes meet.
  std::string interface;
  Nanos timeout = 0;
};

using HelperValues = std::map<std::string, double>;

// The testbed of the runtime's own cases.
class RuntimeTestbed final : public Testbed {
 public:
  using HelperRunner = std::function<absl::StatusOr<HelperValues>(const std::string& role)>;

  // `backend` has one device.
  RuntimeTestbed(Backend& backend, HelperRunner run_helper, engine::ProgramSource module = {},
                 Calibration calibration = {}, ClusterSetup cluster = {});

  Backend& backend() const { return backend_; }
  CachingAllocator& allocator() const { return allocator_; }
  StreamExecutor& executor() const { return allocator_.executor(); }
  absl::StatusOr<StreamPool::Lease> BorrowStream() const {
    return backend_.BorrowStream(backend_.default_ordinal());
  }

  const engine::ProgramSource& module() const { return module_; }
  const ClusterSetup& cluster() const { return cluster_; }

  // The group's one T, made by `T::Create(group, args...)`.
  template <typename T, typename... Args>
  absl::StatusOr<T*> Shared(const Args&... args) {
    return shared_.Get<T>(*this, args...);
  }

  // Runs the scenario's helper in a new process on the same device, and waits until it has exited.
  absl::StatusOr<HelperValues> RunHelper(const std::string& role) const {
    return run_helper_(role);
  }

  absl::StatusOr<std::unique_ptr<Workload>> SetUp(const Scenario& scenario,
                                                  const Params& params) override;
  absl::StatusOr<Turn::Sweeper> SweeperFor(const Params& params) override;
  void NoteConditions(std::vector<Repetition>& repetitions) override;
  absl::StatusOr<Timeline> Trace(TracedTurn take_turn) override;

 private:
  Backend& backend_;
  CachingAllocator& allocator_;
  HelperRunner run_helper_;
  engine::ProgramSource module_;
  ClusterSetup cluster_;
  std::unique_ptr<HealthMonitor> monitor_;  // Null if the device has none.
  SharedObjects shared_;
};

}  // namespace xla_dev::bench
