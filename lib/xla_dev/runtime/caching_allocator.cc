#include "xla_dev/runtime/caching_allocator.h"

#include <algorithm>
#include <bit>

#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {
namespace {

// Eight sizes to each power of two, so that similar requests share blocks and waste little.
size_t BlockSize(size_t size) {
  const size_t step = std::clamp<size_t>(std::bit_floor(size) / 8, 256, 2 * kMiB);
  return size + std::min(-size & (step - 1), CachingAllocator::kNoLimit - size);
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
    for (const Event& use : block->uses) use.Await().IgnoreError();
    executor_.Deallocate(block->memory);
  }
}

absl::StatusOr<DeviceMemory> CachingAllocator::Allocate(size_t size, const Stream* stream) {
  if (CurrentThreadRole() == ThreadRole::kCallback) return CheckMayUseDevice();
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
  XLA_DEV_RETURN_IF_ERROR(address.status());
  return DeviceMemory{*address, size};
}

uint64_t CachingAllocator::TakeCached(size_t size, const Stream* stream) {
  const BriefLock lock(mutex_);
  Bin* bin = latest_ != nullptr && latest_->memory.size == size ? latest_->bin : nullptr;
  if (bin == nullptr) {
    const auto found = bins_.find(size);
    if (found == bins_.end()) return 0;
    bin = found->second.get();
  }
  Block* const block = bin->idle.empty() ? TakeBusy(*bin, stream) : bin->idle.back();
  if (block == nullptr) return 0;
  if (!bin->idle.empty()) bin->idle.pop_back();
  latest_ = block;
  block->live = true;
  stats_.live_blocks += 1;
  stats_.live_bytes += size;
  return block->memory.address;
}

CachingAllocator::Block* CachingAllocator::TakeBusy(Bin& bin, const Stream* stream) {
  if (!bin.busy.empty() && OnlyUsedBy(bin.busy.back()->uses, stream)) {
    Block* const newest = bin.busy.back();
    bin.busy.pop_back();
    return newest;
  }
  // Each look may ask the driver, so only a few blocks get one. Those still busy go to the back,
  // where a stalled stream's cannot hide the rest.
  constexpr size_t kMostLooks = 8;
  for (size_t looks = std::min(bin.busy.size(), kMostLooks); looks > 0; --looks) {
    Block* const oldest = bin.busy.front();
    bin.busy.pop_front();
    if (DropFinished(oldest->uses) || OnlyUsedBy(oldest->uses, stream)) return oldest;
    bin.busy.push_back(oldest);
  }
  return nullptr;
}

CachingAllocator::Block* CachingAllocator::Find(uint64_t address) const {
  if (latest_ != nullptr && latest_->memory.address == address) return latest_;
  const auto found = blocks_.find(address);
  return found == blocks_.end() ? nullptr : found->second.get();
}

absl::StatusOr<uint64_t> CachingAllocator::TakeFromDriver(size_t size) {
  {
    const BriefLock lock(mutex_);
    if (size > limit_ - stats_.reserved_bytes) {
      return ResourceExhausted("cannot allocate {} bytes: {} of the limit of {} are taken", size,
                               stats_.reserved_bytes, limit_);
    }
    stats_.reserved_bytes += size;
  }
  const absl::StatusOr<DeviceMemory> memory = executor_.Allocate(size);
  const BriefLock lock(mutex_);
  if (!memory.ok()) {
    stats_.reserved_bytes -= size;
    return memory.status();
  }
  std::unique_ptr<Bin>& bin = bins_[size];
  if (!bin) bin = std::make_unique<Bin>();
  blocks_.emplace(memory->address,
                  std::make_unique<Block>(Block{*memory, bin.get(), /*live=*/true}));
  stats_.live_blocks += 1;
  stats_.live_bytes += size;
  stats_.driver_allocations += 1;
  return memory->address;
}

absl::Status CachingAllocator::Deallocate(DeviceMemory memory) {
  if (memory.is_null()) return absl::OkStatus();
  const BriefLock lock(mutex_);
  Block* const block = Find(memory.address);
  if (block == nullptr || !block->live)
    return InvalidArgument("{:#x} is not a live allocation", memory.address);
  block->live = false;
  stats_.live_blocks -= 1;
  stats_.live_bytes -= block->memory.size;
  if (block->uses.empty()) {
    block->bin->idle.push_back(block);
  } else {
    block->bin->busy.push_back(block);
  }
  return absl::OkStatus();
}

void CachingAllocator::RecordUse(DeviceMemory memory, const Event& event) {
  if (!event.recorded()) return;
  const BriefLock lock(mutex_);
  if (Block* const block = Find(memory.address)) AddUse(block->uses, event);
}

CachingAllocator::Uses CachingAllocator::LastUses(DeviceMemory memory) const {
  const BriefLock lock(mutex_);
  const Block* const block = Find(memory.address);
  return block == nullptr ? Uses() : block->uses;
}

void CachingAllocator::ReleaseCache() {
  std::vector<DeviceMemory> released;
  {
    const BriefLock lock(mutex_);
    latest_ = nullptr;
    for (const auto& [size, bin] : bins_) {
      for (Block* const block : std::exchange(bin->busy, {})) {
        if (DropFinished(block->uses)) {
          bin->idle.push_back(block);
        } else {
          bin->busy.push_back(block);
        }
      }
      for (const Block* const block : std::exchange(bin->idle, {})) {
        blocks_.erase(released.emplace_back(block->memory).address);
        stats_.reserved_bytes -= size;
      }
    }
  }
  for (const DeviceMemory memory : released) executor_.Deallocate(memory);
}

CachingAllocator::Stats CachingAllocator::stats() const {
  const BriefLock lock(mutex_);
  return stats_;
}

}  // namespace xla_dev
