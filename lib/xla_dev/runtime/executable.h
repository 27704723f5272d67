#pragma once

#include <memory>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/compiler/compiler.h"
#include "xla_dev/runtime/backend.h"
#include "xla_dev/runtime/run_options.h"

namespace xla_dev {

// The streams that one run borrows for independent work.
class SideStreams {
 public:
  SideStreams(const RunOptions& options, Stream& main) : options_(options), main_(main) {}

  // It starts after what the main stream holds now.
  absl::StatusOr<Stream*> Borrow();

  // Has the main stream wait for them, and gives them back. A failed stream waits for nothing, so
  // after a failure `record_use` is given the end of each, for the run's memory to remember.
  absl::Status Rejoin(absl::FunctionRef<void(const Event&)> record_use);

 private:
  const RunOptions& options_;
  Stream& main_;
  std::vector<StreamPool::Lease> borrowed_;
};

// A module compiled for one device, as a function on bare memory. LocalExecutable and the launch
// ops put shapes and ownership around it. It may be destroyed while its runs are queued.
// Thread-safe.
class Executable {
 public:
  // Unimplemented names all that the compiler lacks.
  static absl::StatusOr<std::unique_ptr<Executable>> Compile(Backend& backend, int ordinal,
                                                             const HloModule& module,
                                                             const CompileOptions& options = {});

  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  // Where a run may be given one region for both.
  std::span<const Alias> aliases() const { return schedule_.aliases; }

  struct Enqueued {
    absl::Status status;
    Event done;  // Unrecorded if the run was refused before it touched anything.
  };

  // Takes a region of the right size for each parameter and result array, and options with a stream
  // and an allocator. The caller must record `done` as a use of the regions. With a stream
  // borrower, a GPU runs independent branches side by side.
  Enqueued Enqueue(std::span<const DeviceMemory> arguments, std::span<const DeviceMemory> results,
                   const RunOptions& options) const;

 private:
  struct Loaded;
  struct Regions;

  Executable(Backend& backend, compiler::Schedule schedule, std::shared_ptr<const Loaded> loaded);

  absl::Status LaunchStep(size_t number, Stream& stream, const Regions& regions,
                          const RunOptions& options) const;
  absl::Status LaunchInOrder(const Regions& regions, const RunOptions& options) const;
  absl::Status LaunchOnLanes(const Regions& regions, const RunOptions& options) const;
  void RecordUse(const Event& event) const;

  Backend& backend_;
  const compiler::Schedule schedule_;
  std::shared_ptr<const Loaded> loaded_;
  mutable Mutex mutex_;
  mutable CachingAllocator::Uses uses_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev
