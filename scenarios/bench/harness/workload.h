#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <typeindex>

#include "scenarios/bench/harness/params.h"
#include "scenarios/bench/harness/turn.h"
#include "scenarios/bench/harness/user_module.h"
#include "xla_dev/base/status.h"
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
  };

  virtual ~Workload() = default;
  virtual Traits traits() const { return {}; }

  // An error, wrong data included, fails the case.
  virtual absl::Status TakeTurn(Turn& turn) = 0;
};

using HelperValues = std::map<std::string, double>;

// What a group's first process tells the later ones, so that they do the same work.
using Memo = std::map<std::string, int64_t>;

// What the cases of one group are set up on.
class GroupContext {
 public:
  using HelperRunner = std::function<absl::StatusOr<HelperValues>(const std::string& role)>;

  // `backend` has one device.
  GroupContext(Backend& backend, HelperRunner run_helper, ModuleSource module = {}, Memo memo = {})
      : backend_(backend),
        allocator_(**backend.allocator(backend.default_ordinal())),
        run_helper_(std::move(run_helper)),
        module_(std::move(module)),
        memo_(std::move(memo)) {}

  Backend& backend() const { return backend_; }
  CachingAllocator& allocator() const { return allocator_; }
  StreamExecutor& executor() const { return allocator_.executor(); }
  absl::StatusOr<StreamPool::Lease> BorrowStream() const {
    return backend_.BorrowStream(backend_.default_ordinal());
  }

  const ModuleSource& module() const { return module_; }
  Memo& memo() { return memo_; }

  // The group's one T, made by `T::Create(group, args...)` for whichever case asks first. Variants
  // that share their buffers cannot differ by where those happen to lie.
  template <typename T, typename... Args>
  absl::StatusOr<T*> Shared(const Args&... args) {
    std::shared_ptr<void>& shared = shared_[typeid(T)];
    if (!shared) {
      XLA_DEV_ASSIGN_OR_RETURN(shared, T::Create(*this, args...));
    }
    return static_cast<T*>(shared.get());
  }

  // Runs the scenario's helper in a new process on the same device, and waits until that is gone.
  absl::StatusOr<HelperValues> RunHelper(const std::string& role) const {
    return run_helper_(role);
  }

 private:
  Backend& backend_;
  CachingAllocator& allocator_;
  HelperRunner run_helper_;
  ModuleSource module_;
  Memo memo_;
  std::map<std::type_index, std::shared_ptr<void>> shared_;
};

}  // namespace xla_dev::bench
