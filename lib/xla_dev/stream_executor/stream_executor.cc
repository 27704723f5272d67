#include "xla_dev/stream_executor/stream_executor.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/spinner.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/thread_role.h"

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

StreamExecutor::StreamExecutor(Platform& platform, DeviceDescription description)
    : platform_(platform), description_(std::move(description)) {
  Spinner::NoteCores(ReadHostResources().cores());
}

absl::StatusOr<Stream::Ptr> StreamExecutor::CreateStream() {
  XLA_DEV_RETURN_IF_ERROR(CheckMayUseDevice());
  return DoCreateStream();
}

absl::StatusOr<DeviceMemory> StreamExecutor::Allocate(size_t size) {
  XLA_DEV_RETURN_IF_ERROR(CheckMayUseDevice());
  if (size == 0) return DeviceMemory();
  RunPostponedReleases();
  XLA_DEV_ASSIGN_OR_RETURN(const uint64_t address, DoAllocate(size));
  ++device_allocations_;
  return DeviceMemory{address, size};
}

void StreamExecutor::Deallocate(DeviceMemory memory) {
  if (memory.is_null()) return;
  ReleaseWhenAllowed([this, memory] {
    DoDeallocate(memory);
    --device_allocations_;
  });
}

absl::StatusOr<HostBuffer> StreamExecutor::AllocatePinned(size_t size) {
  XLA_DEV_RETURN_IF_ERROR(CheckMayUseDevice());
  if (size == 0) return HostBuffer();
  RunPostponedReleases();
  XLA_DEV_ASSIGN_OR_RETURN(void* const address, DoAllocatePinned(size));
  ++pinned_allocations_;
  return HostBuffer({static_cast<std::byte*>(address), size}, [this](std::byte* data) {
    ReleaseWhenAllowed([this, data] {
      DoDeallocatePinned(data);
      --pinned_allocations_;
    });
  });
}

absl::Status StreamExecutor::AwaitCompletions() {
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  completions_.Flush();
  RunPostponedReleases();
  return absl::OkStatus();
}

absl::Status StreamExecutor::Quiesce() {
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  completions_.Quiesce();
  staging_.Clear();
  RunPostponedReleases();
  return absl::OkStatus();
}

ResourceCounts StreamExecutor::live_resources() const {
  return {streams_, device_allocations_, pinned_allocations_};
}

void StreamExecutor::SetTraceLog(std::shared_ptr<TraceLog> log) {
  const MutexLock lock(mutex_);
  traced_ = log != nullptr;
  trace_log_ = std::move(log);
}

std::shared_ptr<TraceLog> StreamExecutor::trace_log() {
  if (!traced_.load(std::memory_order_relaxed)) return nullptr;
  const MutexLock lock(mutex_);
  return trace_log_;
}

void StreamExecutor::ReleaseWhenAllowed(Release release) {
  if (CurrentThreadRole() == ThreadRole::kOrdinary) return release();
  const MutexLock lock(mutex_);
  postponed_.push_back(std::move(release));
}

void StreamExecutor::RunPostponedReleases() {
  if (CurrentThreadRole() != ThreadRole::kOrdinary) return;
  std::vector<Release> releases;
  {
    const MutexLock lock(mutex_);
    releases.swap(postponed_);
  }
  for (Release& release : releases) release();
}

}  // namespace xla_dev
