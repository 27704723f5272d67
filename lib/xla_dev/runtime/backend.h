#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/thread_pool.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/runtime/caching_allocator.h"
#include "xla_dev/runtime/stream_pool.h"
#include "xla_dev/runtime/transfer_manager.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

// Keeps what queued work still needs, such as an evicted executable's code, without having anyone
// wait for that work. Thread-safe.
class DeferredReleases {
 public:
  DeferredReleases() = default;
  DeferredReleases(const DeferredReleases&) = delete;
  DeferredReleases& operator=(const DeferredReleases&) = delete;
  ~DeferredReleases();  // Waits for the work.

  // Drops `held` here if its uses have finished, and otherwise in a later call.
  void ReleaseAfter(CachingAllocator::Uses uses, std::shared_ptr<const void> held);

  // Does nothing on a thread that must not wait: a driver may wait when it unloads code.
  void ReleaseFinished();

 private:
  struct Entry {
    CachingAllocator::Uses uses;
    std::shared_ptr<const void> held;
  };

  Mutex mutex_;
  std::deque<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

struct BackendOptions {
  static constexpr int kDefault = -1;

  int replica_count = kDefault;     // One.
  int inter_op_threads = kDefault;  // As many as there are cores to run on.
  int intra_op_threads = kDefault;
  // Devices outside the list are never opened.
  std::optional<std::set<int>> allowed_devices;
  // The most that each device's allocator reserves.
  size_t memory_limit = CachingAllocator::kNoLimit;
  // For devices with layouts of their own. By default, the generic one.
  std::shared_ptr<TransferManager> transfer_manager;
};

// The usable devices of a platform, each with its stream pool, allocator and compiler. A device
// that cannot be opened leaves a gap in the ordinals. It must outlive the buffers, tensors and
// executables made with it. Thread-safe.
class Backend {
 public:
  // How many streams wait in the default device's pool from the start.
  static constexpr int kPrimedStreams = 8;

  // NotFound if no device is visible, and Internal, with the causes, if none is usable.
  static absl::StatusOr<std::unique_ptr<Backend>> Create(Platform& platform,
                                                         const BackendOptions& options = {});

  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend();  // Waits for pending completions.

  Platform& platform() const { return platform_; }
  TransferManager& transfer_manager() const { return *transfer_manager_; }

  // Ascending. The first is the default.
  std::vector<int> ordinals() const;
  int default_ordinal() const { return devices_.begin()->first; }

  // InvalidArgument for an ordinal that is out of range or in a gap.
  absl::StatusOr<StreamExecutor*> stream_executor(int ordinal) const;
  absl::StatusOr<CachingAllocator*> allocator(int ordinal) const;
  absl::StatusOr<StreamPool::Lease> BorrowStream(int ordinal) const;

  // Unimplemented if the back end has none.
  absl::StatusOr<Compiler*> compiler(int ordinal) const;

  StreamBorrower stream_borrower() const;
  DeferredReleases& deferred_releases() { return deferred_releases_; }

  // The devices that run a computation whose first replica is on `ordinal`.
  int replica_count() const { return replica_count_; }
  absl::StatusOr<std::vector<int>> Replicas(int ordinal) const;

  // Whether a program built for one device runs as well on the other.
  absl::StatusOr<bool> DevicesEquivalent(int a, int b) const;

  // Null unless the devices are the host's own cores. The first is started when it is asked for,
  // and throws std::system_error if it cannot be.
  ThreadPool* inter_op_thread_pool() const;
  ThreadPool* intra_op_thread_pool() const { return intra_op_pool_.get(); }

 private:
  struct Device {
    Device(StreamExecutor& executor, size_t memory_limit)
        : allocator(executor, memory_limit),
          pool(executor),
          compiles(dynamic_cast<HasCompiler*>(&executor)) {}

    CachingAllocator allocator;
    StreamPool pool;
    HasCompiler* compiles;
  };

  Backend(Platform& platform, const BackendOptions& options);
  absl::Status OpenDevices(const BackendOptions& options);
  absl::Status StartThreadPools(const BackendOptions& options);
  absl::StatusOr<Device*> Find(int ordinal) const;

  Platform& platform_;
  const int replica_count_;
  const std::shared_ptr<TransferManager> transfer_manager_;
  std::unique_ptr<ThreadPool> intra_op_pool_;  // Outlives the streams, whose kernels use it.
  std::map<int, std::unique_ptr<Device>> devices_;
  std::map<int, absl::Status> unusable_;
  DeferredReleases deferred_releases_;  // Holds memory of the allocators.
  int inter_op_threads_ = 0;
  mutable std::once_flag inter_op_started_;
  mutable std::unique_ptr<ThreadPool> inter_op_pool_;
};

}  // namespace xla_dev
