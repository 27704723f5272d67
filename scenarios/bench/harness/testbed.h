#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <typeindex>
#include <vector>

#include "scenarios/bench/harness/params.h"
#include "scenarios/bench/harness/turn.h"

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

 private:
  Calibration calibration_;
};

// Holds at most one object of each type for a group's cases. Cases that share their buffers cannot
// differ by where those happen to lie.
class SharedObjects {
 public:
  // The object is made by `T::Create(args...)` for whichever case asks first.
  template <typename T, typename... Args>
  absl::StatusOr<T*> Get(Args&... args) {
    std::shared_ptr<void>& shared = objects_[typeid(T)];
    if (!shared) {
      XLA_DEV_ASSIGN_OR_RETURN(shared, T::Create(args...));
    }
    return static_cast<T*>(shared.get());
  }

 private:
  std::map<std::type_index, std::shared_ptr<void>> objects_;
};

}  // namespace xla_dev::bench
