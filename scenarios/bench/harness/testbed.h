#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <typeindex>
#include <vector>

#include "scenarios/bench/harness/params.h"
#include "scenarios/bench/harness/turn.h"
#include "scenarios/bench/harness/user_program.h"
#include "scenarios/workloads/scratch_stream.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/runtime/backend.h"

namespace xla_dev::bench {

// One case, set up and ready to be measured.
class Workload {
 public:
  struct Traits {
    int64_t bytes_per_operation = 0;  // 0 where throughput counts operations.
    int64_t fewest_operations = 1;    // In a turn, unless the user has fixed the count.
    int64_t fewest_turns = 1;         // In a repetition.
    Params derived;                   // What set-up found out, for the row's `params`.
    bool needs_warm_up = true;  // False if set-up has warmed up, and one operation fills a turn.
  };

  virtual ~Workload() = default;
  virtual Traits traits() const { return {}; }

  // An error, wrong data included, fails the case.
  virtual absl::Status TakeTurn(Turn& turn) = 0;
};

struct Scenario;

// What a group's first process measured or chose. Later ones get it, so that they do the same work.
using Calibration = std::map<std::string, int64_t>;

// What the cases of one group are set up on: a device of the runtime, or real XLA.
class Testbed {
 public:
  using TracedTurn = absl::FunctionRef<absl::Status(const Turn::Observer&)>;

  explicit Testbed(Calibration calibration) : calibration_(std::move(calibration)) {}
  virtual ~Testbed() = default;

  virtual absl::StatusOr<std::unique_ptr<Workload>> SetUp(const Scenario& scenario,
                                                          const Params& params) = 0;
  // Gives the function that empties the caches, or null unless the case is of cold caches.
  virtual absl::StatusOr<Turn::Sweeper> SweeperFor(const Params& /*params*/) { return nullptr; }
  // Adds the device's clocks, throttling and link to the notes, if it has such sensors.
  virtual void NoteConditions(std::vector<Repetition>& /*repetitions*/) {}
  virtual absl::StatusOr<Timeline> Trace(TracedTurn take_turn) = 0;

  Calibration& calibration() { return calibration_; }

  // The group's one T, made by `create(args...)` for whichever case asks first. Cases that share
  // their buffers cannot differ by where those happen to lie.
  template <typename T, typename... Parameters, typename... Args>
  absl::StatusOr<T*> Shared(absl::StatusOr<std::unique_ptr<T>> (*create)(Parameters...),
                            Args&&... args) {
    std::shared_ptr<void>& shared = shared_[typeid(T)];
    if (!shared) {
      XLA_DEV_ASSIGN_OR_RETURN(shared, create(std::forward<Args>(args)...));
    }
    return static_cast<T*>(shared.get());
  }

 private:
  Calibration calibration_;
  std::map<std::type_index, std::shared_ptr<void>> shared_;
};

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
};

// The user's program after its first run, whose results have been checked as far as they can be.
struct CheckedProgram {
  std::unique_ptr<engine::LoadedProgram> loaded;
  engine::ProgramSurvey survey;
};

// A worker's programs by their labels. They outlast a group, so that each is compiled once.
using CheckedPrograms = std::map<std::string, CheckedProgram>;

// The testbed of the cases that run on real XLA: on a plug-in, or on JAX.
class XlaTestbed final : public Testbed {
 public:
  // `programs` are the group's. Other programs are dropped from `kept` if they take much memory.
  XlaTestbed(pjrt::Xla& xla, std::span<const UserProgram> programs, CheckedPrograms& kept,
             Calibration calibration);

  pjrt::Xla& xla() const { return xla_; }
  // The program that the case's `module` names.
  absl::StatusOr<CheckedProgram*> ProgramOf(const Params& params);

  absl::StatusOr<std::unique_ptr<Workload>> SetUp(const Scenario& scenario,
                                                  const Params& params) override;
  absl::StatusOr<Timeline> Trace(TracedTurn take_turn) override;

 private:
  pjrt::Xla& xla_;
  const std::span<const UserProgram> programs_;
  CheckedPrograms& kept_;
};

// A case has this parameter only if it begins each operation with cold caches.
inline constexpr const char* kCachesAxis = "caches";

// Empties the caches of the host and of the device, by writing twice as much as each holds.
class CacheSweeper {
 public:
  static absl::StatusOr<std::unique_ptr<CacheSweeper>> Create(StreamExecutor& executor);

  static int64_t HostBytes();
  static int64_t DeviceBytes(const DeviceDescription& device);

  absl::Status Sweep();

 private:
  HostBuffer host_;
  std::unique_ptr<ScratchStream> scratch_;
  DeviceMemory device_;
};

}  // namespace xla_dev::bench
