#pragma once

#include <cstdint>
#include <span>

#include <absl/status/status.h>

#include "xla_dev/base/pattern.h"
#include "xla_dev/stream_executor/stream.h"

// The kernels that every back end supplies. Fill, Step and Mix work on 32-bit words, modulo 2^32.
//
// Their arithmetic is one step, x * kMultiplier + kIncrement, repeated. A device has to take every
// step, but the host can jump any number of them at once, so checking costs the same however long
// the kernel ran. The multiplier is odd, so no step loses a wrong bit.
namespace xla_dev {

inline constexpr uint32_t kMultiplier = 747796405;
inline constexpr uint32_t kIncrement = 2891336453;

// Any number of steps as one multiplication and one addition.
class Steps {
 public:
  explicit Steps(uint64_t count);
  uint32_t operator()(uint32_t x) const { return x * multiplier_ + increment_; }

 private:
  uint32_t multiplier_ = 1;
  uint32_t increment_ = 0;
};

// Sets every word of `target` to `value`.
absl::Status LaunchFill(Stream& stream, DeviceMemory target, uint32_t value);

// Takes one step on the first word of `target`: the least work that can be checked.
absl::Status LaunchStep(Stream& stream, DeviceMemory target);

// Reads all of `input`, writes all of `output` and takes `multiply_adds` steps. Neither may be
// empty, and they must not overlap.
//
// There is one item for each word of the longer region. Item i starts as input[i mod its length]
// times (2i + 1) and takes its share of the steps; output[j] is the sum of the items with
// i mod its length = j. So any wrong or misplaced input shows, however small the output.
absl::Status LaunchMix(Stream& stream, DeviceMemory input, DeviceMemory output,
                       uint64_t multiply_adds);

// What LaunchMix computes, on the host.
class MixReference {
 public:
  MixReference(size_t input_words, size_t output_words, uint64_t multiply_adds);

  // The part that one item adds to its output word, given its input word.
  uint32_t Item(size_t item, uint32_t input_word) const {
    const uint32_t start = input_word * static_cast<uint32_t>(2 * item + 1);
    return item < longer_items_ ? longer_(start) : shorter_(start);
  }

  void Compute(std::span<const uint32_t> input, std::span<uint32_t> output) const;

 private:
  size_t items_;
  size_t longer_items_;  // The first items take one step more, which makes the total exact.
  Steps shorter_;
  Steps longer_;
};

// Write and check `pattern`, or with `inverted` its complement, in whole blocks of 8 bytes.
absl::Status LaunchWritePattern(Stream& stream, DeviceMemory target, const Pattern& pattern,
                                bool inverted = false);
absl::Status LaunchCheckPattern(Stream& stream, DeviceMemory source, const Pattern& pattern,
                                bool inverted, DeviceMemory mismatch);

// What LaunchCheckPattern leaves in `mismatch`: how many blocks are wrong, and one of them.
struct PatternMismatch {
  uint64_t blocks;
  uint64_t offset;
  uint64_t expected;
  uint64_t found;
};

// c = a b, for row-major matrices of n by n floats, where n is a multiple of 8.
absl::Status LaunchMatrixProduct(Stream& stream, DeviceMemory a, DeviceMemory b, DeviceMemory c,
                                 size_t n);

// A copy between two addresses of one device.
struct DeviceSpan {
  uint64_t from;
  uint64_t to;
  uint64_t size;
};

// Makes the copies that `table` lists, in any order. Nothing checks them.
absl::Status LaunchCopySpans(Stream& stream, DeviceMemory table);

// Launches with one thread more than a block may have. The back end rejects it, which fails this
// stream and harms nothing else.
absl::Status LaunchOversized(Stream& stream);

// Faults on the device, which is then lost to this process. The error surfaces on a later call.
absl::Status LaunchTrap(Stream& stream);

}  // namespace xla_dev
