#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/spinner.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

// Hands out one device's memory and keeps what is freed for reuse, so that steady work calls no
// driver. It knows which streams use each block, so memory may be freed while work on it is still
// queued. Thread-safe.
class CachingAllocator {
 public:
  using Uses = absl::InlinedVector<Event, 2>;

  struct Stats {
    int64_t live_blocks = 0;
    size_t live_bytes = 0;
    size_t reserved_bytes = 0;  // Live or cached.
    int64_t driver_allocations = 0;
  };

  static constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

  // Never reserves more than `limit` bytes.
  explicit CachingAllocator(StreamExecutor& executor, size_t limit = kNoLimit);
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;

  // Waits for the recorded uses and gives everything back to the driver.
  ~CachingAllocator();

  StreamExecutor& executor() const { return executor_; }

  // Uninitialised memory that no work is touching; null for zero bytes. Given a `stream`, it may
  // also be memory that only earlier work of that stream is touching.
  //
  // Before it fails with ResourceExhausted it reclaims every finished free and empties the cache.
  // It does not wait for pending work.
  absl::StatusOr<DeviceMemory> Allocate(size_t size, const Stream* stream = nullptr);

  // Calls no driver, so it is safe anywhere. InvalidArgument for memory that is not live here.
  absl::Status Deallocate(DeviceMemory memory);

  // Notes that the work before `event` touches `memory`, which came from Allocate.
  void RecordUse(DeviceMemory memory, const Event& event);

  // The last recorded use by each stream that may still be touching `memory`.
  Uses LastUses(DeviceMemory memory) const;

  // Gives the driver every cached block whose work has finished.
  void ReleaseCache();

  Stats stats() const;

 private:
  struct Bin;
  struct Block {
    DeviceMemory memory;
    Bin* bin;
    bool live;
    Uses uses;
  };
  // The freed blocks of one size.
  struct Bin {
    std::vector<Block*> idle;
    std::deque<Block*> busy;
  };

  // 0 if nothing cached will do.
  uint64_t TakeCached(size_t size, const Stream* stream);
  static Block* TakeBusy(Bin& bin, const Stream* stream);
  // Null if there is none at that address.
  Block* Find(uint64_t address) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<uint64_t> TakeFromDriver(size_t size);

  StreamExecutor& executor_;
  const size_t limit_;
  mutable BriefMutex mutex_;
  absl::flat_hash_map<uint64_t, std::unique_ptr<Block>> blocks_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<size_t, std::unique_ptr<Bin>> bins_ ABSL_GUARDED_BY(mutex_);
  // The block that was handed out last. The next call is most often about it, or about its size.
  Block* latest_ ABSL_GUARDED_BY(mutex_) = nullptr;
  Stats stats_ ABSL_GUARDED_BY(mutex_);
};

// Keeps the latest use by each stream, and forgets finished ones once there are several.
void AddUse(CachingAllocator::Uses& uses, const Event& event);

}  // namespace xla_dev
