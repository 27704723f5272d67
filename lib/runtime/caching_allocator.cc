#include "runtime/caching_allocator.h"

#include <algorithm>
#include <bit>

#include "base/status.h"
#include "base/units.h"
#include "stream_executor/thread_role.h"

namespace xla_dev {
namespace {

// Eight sizes to each power of two, so that similar requests share blocks and waste little.
size_t BlockSize(size_t size) {
  const size_t step = std::clamp<size_t>(std::bit_floor(size) / 8, 256, 2 * kMiB);
  return size + std::min((step - size % step) % step, CachingAllocator::kNoLimit - size);
}

// Returns whether none is left.
bool DropFinished(CachingAllocator::Uses& uses) {
  uses.erase(std::remove_if(uses.begin(), uses.end(), std::mem_fn(&Event::IsFinished)), uses.end());
  return uses.empty();
}

bool OnlyUsedBy(const CachingAllocator::Uses& uses, const Stream* stream) {
  return stream != nullptr && uses.size() == 1 && uses[0].stream_id() == stream->id();
}

}  // namespace

void AddUse(CachingAllocator::Uses& uses, const Event& event) {
  auto* const same_stream = std::ranges::find(uses, event.stream_id(), &Event::stream_id);
  if (same_stream != uses.end()) {
    if (event.Covers(*same_stream)) *same_stream = event;
    return;
  }
  constexpr size_t kMostKeptUnchecked = 4;
  if (uses.size() >= kMostKeptUnchecked) DropFinished(uses);
  uses.push_back(event);
}

CachingAllocator::CachingAllocator(StreamExecutor& executor, size_t limit)
    : executor_(executor), limit_(limit) {}

CachingAllocator::~CachingAllocator() {
  for (const auto& [address, block] : blocks_) {
    for (const Event& use : block.uses) use.Await().IgnoreError();
    executor_.Deallocate({address, block.size});
  }
}

absl::StatusOr<DeviceMemory> CachingAllocator::Allocate(size_t size, const Stream* stream) {
  RETURN_IF_ERROR(CheckMayUseDevice());
  if (size == 0) return DeviceMemory();
  const size_t block_size = BlockSize(size);
  if (const uint64_t cached = TakeCached(block_size, stream)) return DeviceMemory{cached, size};

  absl::StatusOr<uint64_t> address = TakeFromDriver(block_size);
  if (absl::IsResourceExhausted(address.status())) {
    // Finished transfers may still hold references to memory that is otherwise free.
    executor_.AwaitCompletions().IgnoreError();
    if (const uint64_t cached = TakeCached(block_size, stream)) return DeviceMemory{cached, size};
    ReleaseCache();
    address = TakeFromDriver(block_size);
  }
  RETURN_IF_ERROR(address.status());
  return DeviceMemory{*address, size};
}

uint64_t CachingAllocator::TakeCached(size_t size, const Stream* stream) {
  const MutexLock lock(mutex_);
  const auto found = bins_.find(size);
  if (found == bins_.end()) return 0;
  Bin& bin = found->second;
  uint64_t address = 0;
  if (bin.idle.empty()) {
    address = TakeBusy(bin, stream);
    if (address == 0) return 0;
  } else {
    address = bin.idle.back();
    bin.idle.pop_back();
  }
  blocks_.at(address).live = true;
  stats_.live_blocks += 1;
  stats_.live_bytes += size;
  return address;
}

uint64_t CachingAllocator::TakeBusy(Bin& bin, const Stream* stream) {
  if (!bin.busy.empty() && OnlyUsedBy(blocks_.at(bin.busy.back()).uses, stream)) {
    const uint64_t newest = bin.busy.back();
    bin.busy.pop_back();
    return newest;
  }
  // Each look may ask the driver, so only a few blocks get one. Those still busy go to the back,
  // where a stalled stream's cannot hide the rest.
  constexpr size_t kMostLooks = 8;
  for (size_t looks = std::min(bin.busy.size(), kMostLooks); looks > 0; --looks) {
    const uint64_t oldest = bin.busy.front();
    bin.busy.pop_front();
    Uses& uses = blocks_.at(oldest).uses;
    if (DropFinished(uses) || OnlyUsedBy(uses, stream)) return oldest;
    bin.busy.push_back(oldest);
  }
  return 0;
}

absl::StatusOr<uint64_t> CachingAllocator::TakeFromDriver(size_t size) {
  {
    const MutexLock lock(mutex_);
    if (size > limit_ - stats_.reserved_bytes) {
      return ResourceExhausted("cannot allocate {} bytes: {} of the limit of {} are taken", size,
                               stats_.reserved_bytes, limit_);
    }
    stats_.reserved_bytes += size;
  }
  const absl::StatusOr<DeviceMemory> memory = executor_.Allocate(size);
  const MutexLock lock(mutex_);
  if (!memory.ok()) {
    stats_.reserved_bytes -= size;
    return memory.status();
  }
  blocks_.emplace(memory->address, Block{.size = size, .live = true});
  stats_.live_blocks += 1;
  stats_.live_bytes += size;
  stats_.driver_allocations += 1;
  return memory->address;
}

absl::Status CachingAllocator::Deallocate(DeviceMemory memory) {
  if (memory.is_null()) return absl::OkStatus();
  const MutexLock lock(mutex_);
  const auto found = blocks_.find(memory.address);
  if (found == blocks_.end() || !found->second.live) {
    return InvalidArgument("{:#x} is not a live allocation", memory.address);
  }
  Block& block = found->second;
  block.live = false;
  stats_.live_blocks -= 1;
  stats_.live_bytes -= block.size;
  Bin& bin = bins_[block.size];
  if (block.uses.empty()) {
    bin.idle.push_back(memory.address);
  } else {
    bin.busy.push_back(memory.address);
  }
  return absl::OkStatus();
}

void CachingAllocator::RecordUse(DeviceMemory memory, const Event& event) {
  if (!event.recorded()) return;
  const MutexLock lock(mutex_);
  const auto found = blocks_.find(memory.address);
  if (found == blocks_.end()) return;
  AddUse(found->second.uses, event);
}

CachingAllocator::Uses CachingAllocator::LastUses(DeviceMemory memory) const {
  const MutexLock lock(mutex_);
  const auto found = blocks_.find(memory.address);
  return found == blocks_.end() ? Uses() : found->second.uses;
}

void CachingAllocator::ReleaseCache() {
  std::vector<DeviceMemory> released;
  {
    const MutexLock lock(mutex_);
    for (auto& [size, bin] : bins_) {
      for (const uint64_t address : std::exchange(bin.busy, {})) {
        if (DropFinished(blocks_.at(address).uses)) {
          bin.idle.push_back(address);
        } else {
          bin.busy.push_back(address);
        }
      }
      for (const uint64_t address : std::exchange(bin.idle, {})) {
        released.push_back({address, size});
        blocks_.erase(address);
        stats_.reserved_bytes -= size;
      }
    }
  }
  for (const DeviceMemory memory : released) executor_.Deallocate(memory);
}

CachingAllocator::Stats CachingAllocator::stats() const {
  const MutexLock lock(mutex_);
  return stats_;
}

}  // namespace xla_dev
