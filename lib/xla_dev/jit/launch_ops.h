#pragma once

#include <memory>
#include <span>

#include "xla_dev/base/mutex.h"
#include "xla_dev/jit/compilation_cache.h"
#include "xla_dev/jit/device.h"

// The ops that run a function on a device. They only enqueue, and all are thread-safe.
namespace xla_dev {

// Compiles if that is due, and leaves the executable and the variables' snapshots for a RunOp.
class CompileOp {
 public:
  struct Result {
    // If not, the caller uses RunUncompiled.
    bool compiled = false;
    ClosureKey key = 0;  // Holds its snapshots until it is run.
  };

  // With `must_compile` it compiles at once, and every error is returned. Without, it compiles
  // lazily; and once the compiler has said Unimplemented, this op never tries again.
  CompileOp(CompilationCache& cache, Function function, InputRoles roles = {},
            bool must_compile = false);

  absl::StatusOr<Result> Compute(Device& device, std::span<const OpValue> inputs);

  // The error that made it give up; OK until then.
  absl::Status gave_up_because() const { return gave_up_.status(); }

 private:
  friend class LocalLaunch;

  // Null if the function is to run uncompiled.
  absl::StatusOr<std::shared_ptr<const CompiledFunction>> Compile(
      const DeviceContext& context, std::span<const Argument> arguments);

  CompilationCache& cache_;
  const std::shared_ptr<CompilationCache::Registered> function_;
  const InputRoles roles_;
  const bool must_compile_;
  FirstError gave_up_;
};

// Runs what a CompileOp of the same cache prepared. It reads the variables as they were then, and
// its updates replace whatever they hold now: no lock spans the two ops.
class RunOp {
 public:
  explicit RunOp(CompilationCache& cache) : cache_(cache) {}

  // `inputs` are the CompileOp's without its constants. The key is spent, even after an error.
  absl::StatusOr<OpValues> Compute(Device& device, std::span<const OpValue> inputs,
                                   ClosureKey key) const;

 private:
  CompilationCache& cache_;
};

// Both in one, with the variables locked throughout, so that concurrent updates are not lost. It
// compiles strictly and never falls back.
class LocalLaunch {
 public:
  LocalLaunch(CompilationCache& cache, Function function, InputRoles roles = {})
      : compile_(cache, std::move(function), std::move(roles), /*must_compile=*/true) {}

  absl::StatusOr<OpValues> Compute(Device& device, std::span<const OpValue> inputs);

 private:
  CompileOp compile_;
};

}  // namespace xla_dev
