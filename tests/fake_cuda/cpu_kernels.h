#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <cuda.h>

// A kernel of the product, compiled for the CPU.
struct CUfunc_st {
  std::string name;
  std::vector<bool> is_pointer;  // For each parameter. All are 64 bits wide.
  // Runs every thread of the grid in turn. Pointers are the host's.
  std::function<CUresult(unsigned blocks, unsigned threads, std::span<const uint64_t>)> run;
};

namespace fake_cuda {

// Null if there is none of that name.
CUfunction FindKernel(const std::string& name);

}  // namespace fake_cuda
