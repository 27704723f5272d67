#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <string>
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

enum class CompileMode : uint8_t {
  kStrict,
  // Compiles on a function's first call, and otherwise on a signature's second. A function that has
  // compiled more than 10 times, with fewer than 50 calls for each, never compiles this way again.
  kLazy,
};

// The executables of one backend's devices, by function, signature and compiler. It compares whole
// keys, compiles each once however many threads ask, and remembers failures that are not passing.
// The backend must outlive it, and it must outlive the ops that use it. Thread-safe.
class CompilationCache {
 public:
  static constexpr size_t kDefaultCapacity = 512;

  struct Stats {
    int64_t hits = 0;
    int64_t compilations = 0;  // Failed ones too.
    int64_t evictions = 0;
    size_t entries = 0;
  };

  // A function that the cache knows, so that no call has to compare its source.
  struct Registered;

  // Past `capacity` entries, the one used longest ago goes. Runs that are queued keep their code.
  explicit CompilationCache(Backend& backend, size_t capacity = kDefaultCapacity)
      : backend_(backend), capacity_(capacity) {}

  std::shared_ptr<Registered> Register(Function function);

  // Null if the mode says that it is not worth compiling yet.
  absl::StatusOr<std::shared_ptr<const CompiledFunction>> Compile(
      const std::shared_ptr<Registered>& function, const DeviceContext& context,
      std::span<const Argument> arguments, CompileMode mode);

  ClosureStore& closures() { return closures_; }
  Stats stats() const;

 private:
  struct Entry;
  using Entries = std::list<std::shared_ptr<Entry>>;

  // Moves what it evicts to `evicted`.
  const std::shared_ptr<Entry>& Touch(std::string_view key,
                                      const std::shared_ptr<Registered>& function, Entries& evicted)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::shared_ptr<const CompiledFunction>> CompileOnce(
      Entry& entry, const DeviceContext& context, std::span<const Argument> arguments);

  Backend& backend_;
  const size_t capacity_;
  mutable Mutex mutex_;
  std::multimap<size_t, std::weak_ptr<Registered>> functions_ ABSL_GUARDED_BY(mutex_);  // By hash.
  size_t functions_after_sweep_ ABSL_GUARDED_BY(mutex_) = 0;
  Entries entries_ ABSL_GUARDED_BY(mutex_);  // The latest used is first.
  absl::flat_hash_map<std::string_view, Entries::iterator> by_key_ ABSL_GUARDED_BY(mutex_);
  Stats stats_ ABSL_GUARDED_BY(mutex_);
  ClosureStore closures_;
};

}  // namespace xla_dev
