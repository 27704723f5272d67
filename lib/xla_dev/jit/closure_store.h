#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/jit/compiled_function.h"

namespace xla_dev {

// Never 0, and never used twice in a process.
using ClosureKey = uint64_t;

// What a CompileOp leaves for its RunOp.
struct Closure {
  std::shared_ptr<const CompiledFunction> function;
  InputRoles roles;
  // With the constants and the variables' snapshots, but not the ordinary tensors.
  std::vector<Argument> arguments;
  std::string signature;
};

// Thread-safe.
class ClosureStore {
 public:
  ClosureKey Put(Closure closure);
  // NotFound for a key that was never given out, or has been taken.
  absl::StatusOr<Closure> Take(ClosureKey key);

 private:
  Mutex mutex_;
  absl::flat_hash_map<ClosureKey, Closure> closures_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev
