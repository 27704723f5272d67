#include "xla_dev/stream_executor/staging_cache.h"

#include <algorithm>
#include <bit>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

absl::StatusOr<HostBuffer> StagingCache::Borrow(size_t size) {
  constexpr size_t kPage = 4096;
  if (size > kMostKept) return HostBuffer::Allocate(size);
  const size_t capacity = std::bit_ceil(std::max(size, kPage));
  auto pinned = std::make_shared<HostBuffer>(Take(capacity));
  if (pinned->bytes().empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(*pinned, executor_.AllocatePinned(capacity));
  }
  return HostBuffer(pinned->bytes().first(size),
                    [this, pinned](std::byte*) { Keep(std::move(*pinned)); });
}

HostBuffer StagingCache::Take(size_t capacity) {
  const MutexLock lock(mutex_);
  auto found = idle_.extract(capacity);
  if (found.empty()) return {};
  kept_ -= capacity;
  return std::move(found.mapped());
}

void StagingCache::Keep(HostBuffer buffer) {
  const size_t capacity = buffer.bytes().size();
  const MutexLock lock(mutex_);
  if (kept_ + capacity > kMostKept) return;
  kept_ += capacity;
  idle_.emplace(capacity, std::move(buffer));
}

void StagingCache::Clear() {
  std::multimap<size_t, HostBuffer> freed;  // After the lock has been released.
  const MutexLock lock(mutex_);
  freed.swap(idle_);
  kept_ = 0;
}

}  // namespace xla_dev
