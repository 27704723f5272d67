#include "tests/fake_cuda/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "tests/fake_cuda/settings.h"

namespace fake_cuda {
namespace {

constexpr size_t kGuard = 256;
constexpr int kPoison = 0xa5;

}  // namespace

Allocation::Allocation(size_t size, int device)
    : data_(static_cast<std::byte*>(operator new(size + 2 * kGuard, std::align_val_t{kGuard})) +
            kGuard),
      size_(size),
      device_(device) {
  // Without huge pages, the tests would spend much of their time on page faults.
  constexpr size_t kPage = 4096;
  const size_t lead = -reinterpret_cast<uintptr_t>(data_) % kPage;
  if (size >= 1024 * kPage) madvise(data_ + lead, (size - lead) / kPage * kPage, MADV_HUGEPAGE);
  std::memset(data_ - kGuard, kPoison, size + 2 * kGuard);
}

Allocation::~Allocation() { operator delete(data_ - kGuard, std::align_val_t{kGuard}); }

void Allocation::CheckGuards() const {
  for (const std::byte* guard : {data_ - kGuard, data_ + size_}) {
    if (std::count(guard, guard + kGuard, std::byte{kPoison}) != kGuard) {
      Breach("memory was written out of bounds");
    }
  }
}

void AddressSpace::Add(uint64_t address, std::shared_ptr<Allocation> allocation) {
  allocations_[address] = std::move(allocation);
}

Place AddressSpace::Find(uint64_t address, size_t size) const {
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin()) return {};
  --found;
  const size_t offset = address - found->first;
  if (offset >= found->second->size()) return {};
  if (size > found->second->size() - offset) Breach("a copy runs past the end of an allocation");
  return {found->second, found->second->data() + offset};
}

void AddressSpace::Free(uint64_t address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) Breach("memory was freed that is not allocated");
  if (found->second.use_count() > 1) Breach("memory was freed while work on it is pending");
  found->second->CheckGuards();
  allocations_.erase(found);
}

size_t AddressSpace::BytesOf(int device) const {
  size_t bytes = 0;
  for (const auto& [address, allocation] : allocations_) {
    if (allocation->device() == device) bytes += allocation->size();
  }
  return bytes;
}

}  // namespace fake_cuda
