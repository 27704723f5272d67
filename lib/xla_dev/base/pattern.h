#pragma once

#include <cstdint>

#include <absl/status/status.h>

#include "xla_dev/base/host_buffer.h"

namespace xla_dev {

// An endless run of test bytes. Each depends on its offset and on the seed, so data that is
// misplaced, or left over from an earlier seed, does not pass for the right data.
class Pattern {
 public:
  explicit Pattern(uint64_t seed);

  // `bytes` stand for the part of the run that starts at `offset`.
  void Fill(Bytes bytes, uint64_t offset = 0) const;

  // DataLoss, naming the first wrong byte, unless `bytes` are what Fill writes.
  absl::Status Verify(ConstBytes bytes, uint64_t offset = 0) const;

  // The four bytes at offset 4 * `index`.
  uint32_t Word(uint64_t index) const {
    return static_cast<uint32_t>(Block(index / 2) >> (index % 2 * 32));
  }

  // For kernels: the eight bytes at offset 8 * i are BlockAt(start() + i).
  uint64_t start() const { return start_; }
  static uint64_t BlockAt(uint64_t position) {
    const uint64_t product = position * 0x9e3779b97f4a7c15;
    return product ^ (product >> 29);
  }

 private:
  uint64_t Block(uint64_t index) const { return BlockAt(start_ + index); }
  std::byte ByteAt(uint64_t offset) const;

  uint64_t start_;
};

}  // namespace xla_dev
