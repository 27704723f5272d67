#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

namespace fake_cuda {

// Device memory, or pinned host memory. Work that is queued on it holds a reference.
class Allocation {
 public:
  Allocation(size_t size, int device);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  int device() const { return device_; }

  // Aborts if the bytes around it have been written.
  void CheckGuards() const;

  // From now on one bit of this byte is stuck at 1, whenever work on the allocation has settled.
  void BreakCell(size_t offset) { bad_cell_ = data_ + offset; }
  void Settle() const {
    if (bad_cell_ != nullptr) *bad_cell_ |= std::byte{0x08};
  }

 private:
  std::byte* bad_cell_ = nullptr;
  std::byte* data_;
  size_t size_;
  int device_;
};

// A place in an allocation.
struct Place {
  std::shared_ptr<Allocation> allocation;
  std::byte* data = nullptr;
};

// Allocations by the address that the client knows them by.
class AddressSpace {
 public:
  void Add(uint64_t address, std::shared_ptr<Allocation> allocation);

  // Null if `address` is in no allocation. Aborts if the range runs out of one.
  Place Find(uint64_t address, size_t size) const;

  // Aborts unless an allocation starts at `address` and no work is queued on it.
  void Free(uint64_t address);

  size_t BytesOf(int device) const;

 private:
  std::map<uint64_t, std::shared_ptr<Allocation>> allocations_;
};

}  // namespace fake_cuda
