#pragma once

#include <cstdint>

namespace fake_cuda {

// What a kernel is to the driver. Every parameter is 64 bits wide.
struct CpuKernel {
  enum class Outcome : uint8_t { kDone, kTrapped, kDiverged };

  const char* name;
  unsigned parameter_count;
  const bool* is_pointer;
  // Pointers are the host's.
  Outcome (*run)(unsigned blocks, unsigned threads, const uint64_t* arguments);
};

}  // namespace fake_cuda
