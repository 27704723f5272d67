#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace xla_dev {

class StreamExecutor;

// A function loaded on one device. Every parameter is 64 bits wide: an address or an integer.
struct Kernel {
  std::string name;
  size_t parameter_count = 0;
  const StreamExecutor* executor = nullptr;
  void* handle = nullptr;  // The back end's own.
};

using KernelArguments = std::span<const uint64_t>;

struct LaunchDimensions {
  uint32_t blocks = 1;
  uint32_t threads_per_block = 1;
};

// The kernels that every back end supplies. fixed_kernels.h says what they compute.
enum class FixedKernel : uint8_t {
  kFill,
  kStep,
  kMix,
  kTrap,
  kWritePattern,
  kCheckPattern,
  kMatrixProduct,
  kCopySpans
};

}  // namespace xla_dev
