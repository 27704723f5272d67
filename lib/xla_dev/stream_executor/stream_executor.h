#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/base/mutex.h"
#include "xla_dev/stream_executor/completion_queue.h"
#include "xla_dev/stream_executor/device_description.h"
#include "xla_dev/stream_executor/device_memory.h"
#include "xla_dev/stream_executor/stream.h"

namespace xla_dev {

// The bare copy of a back end with no runtime above it, as a baseline to measure against. Each
// copy returns when the data has arrived. It checks nothing and is ordered after no stream. Only
// the thread that created it may use it.
class RawCopier {
 public:
  virtual ~RawCopier() = default;

  virtual absl::Status ToDevice(ConstBytes source, DeviceMemory target) = 0;
  virtual absl::Status ToHost(DeviceMemory source, Bytes target) = 0;

  // Where there is a driver: its bare launch of the step kernel, an event that is made, recorded
  // and destroyed, and the wait for both.
  virtual absl::Status LaunchStep(DeviceMemory /*word*/) {
    return absl::UnimplementedError("there is no driver");
  }
  virtual absl::Status RecordNewEvent() { return absl::UnimplementedError("there is no driver"); }
  virtual absl::Status Wait() { return absl::OkStatus(); }
};

class StreamExecutor;

// Pinned memory for what a transfer makes on its way, such as a converted array. It is kept for the
// next transfer, since pinning costs more than copying. Thread-safe.
class StagingCache {
 public:
  explicit StagingCache(StreamExecutor& executor) : executor_(executor) {}

  // Pageable if it is larger than all that may be kept.
  absl::StatusOr<HostBuffer> Borrow(size_t size);
  void Clear();

 private:
  static constexpr size_t kMostKept = size_t{256} << 20;

  HostBuffer Take(size_t capacity);
  void Keep(HostBuffer buffer);

  StreamExecutor& executor_;
  Mutex mutex_;
  std::multimap<size_t, HostBuffer> idle_ ABSL_GUARDED_BY(mutex_);  // By their sizes.
  size_t kept_ ABSL_GUARDED_BY(mutex_) = 0;
};

class Platform;

// What an executor has handed out and not yet got back.
struct ResourceCounts {
  int64_t streams = 0;
  int64_t device_allocations = 0;
  int64_t pinned_allocations = 0;

  bool operator==(const ResourceCounts&) const = default;
};

// One device. Its platform owns it, and it must outlive all that is made from it. Thread-safe.
class StreamExecutor {
 public:
  StreamExecutor(const StreamExecutor&) = delete;
  StreamExecutor& operator=(const StreamExecutor&) = delete;
  virtual ~StreamExecutor() = default;

  Platform& platform() const { return platform_; }
  int ordinal() const { return description_.ordinal; }
  const DeviceDescription& description() const { return description_; }

  // An error once the device is known to be lost to this process.
  virtual absl::Status status() const { return absl::OkStatus(); }

  absl::StatusOr<Stream::Ptr> CreateStream();

  // Straight from the driver, uninitialised. Zero bytes give null. No work may still be using
  // memory that is given back: CachingAllocator sees to that.
  absl::StatusOr<DeviceMemory> Allocate(size_t size);
  void Deallocate(DeviceMemory memory);

  // Host memory that the device can copy to and from without holding up the caller.
  absl::StatusOr<HostBuffer> AllocatePinned(size_t size);

  virtual absl::StatusOr<const Kernel*> GetKernel(FixedKernel kernel) = 0;
  virtual absl::StatusOr<std::unique_ptr<RawCopier>> CreateRawCopier() = 0;

  // Lets copies to `peer`, another device of the platform, go directly where the hardware allows.
  // False if they will pass through the host.
  virtual absl::StatusOr<bool> EnablePeerAccess(StreamExecutor& /*peer*/) { return false; }

  // Waits for the completions and releases of work that has finished.
  absl::Status AwaitCompletions();

  // Also waits for pending completions and for retired streams, and frees kept staging memory.
  absl::Status Quiesce();

  ResourceCounts live_resources() const;

  // For streams and transfers.
  CompletionQueue& completions() { return completions_; }
  StagingCache& staging() { return staging_; }

 protected:
  StreamExecutor(Platform& platform, DeviceDescription description);

  virtual absl::StatusOr<Stream::Ptr> DoCreateStream() = 0;
  virtual absl::StatusOr<uint64_t> DoAllocate(size_t size) = 0;
  virtual void DoDeallocate(DeviceMemory memory) = 0;
  virtual absl::StatusOr<void*> DoAllocatePinned(size_t size) = 0;
  virtual void DoDeallocatePinned(void* address) = 0;

 private:
  friend class Stream;
  friend class Tracer;
  using Release = absl::AnyInvocable<void()>;

  // A driver's free may wait for the device, so a thread that must not leaves it to the next that
  // may.
  void ReleaseWhenAllowed(Release release);
  void RunPostponedReleases();

  void SetTraceLog(std::shared_ptr<TraceLog> log);
  // Null unless a tracer is on.
  std::shared_ptr<TraceLog> trace_log();

  Platform& platform_;
  const DeviceDescription description_;
  std::atomic<bool> traced_ = false;
  std::atomic<int64_t> streams_ = 0;
  std::atomic<int64_t> device_allocations_ = 0;
  std::atomic<int64_t> pinned_allocations_ = 0;
  Mutex mutex_;
  std::shared_ptr<TraceLog> trace_log_ ABSL_GUARDED_BY(mutex_);
  std::vector<Release> postponed_ ABSL_GUARDED_BY(mutex_);
  StagingCache staging_{*this};
  CompletionQueue completions_;
};

}  // namespace xla_dev
