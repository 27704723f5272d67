#include "tests/fake_cuda/cpu_kernels.h"

#include <algorithm>
#include <bit>
#include <utility>

// As much of CUDA C++ as the kernels use. Their threads neither share memory nor wait for each
// other, so they can run one after another, and only the engine's thread runs them.
namespace {

struct Index {
  unsigned x = 0;
};
Index blockIdx, threadIdx, gridDim, blockDim;
bool trapped = false;

void atomicAdd(uint32_t* target, uint32_t value) { *target += value; }
void __trap() { trapped = true; }

}  // namespace

#define __device__
#define __global__

#include "backends/cuda/kernels.cu"

namespace fake_cuda {
namespace {

template <auto kKernel, typename... Parameters, size_t... kIndex>
CUresult RunGrid(unsigned blocks, unsigned threads,
                 [[maybe_unused]] std::span<const uint64_t> arguments,
                 std::index_sequence<kIndex...> /*indices*/) {
  gridDim.x = blocks;
  blockDim.x = threads;
  // Backwards, since no order is promised.
  for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
    for (threadIdx.x = threads; threadIdx.x-- > 0;) {
      kKernel(std::bit_cast<Parameters>(arguments[kIndex])...);
    }
  }
  return std::exchange(trapped, false) ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}

template <auto kKernel, typename... Parameters>
CUfunc_st Wrap(const char* name, void (* /*signature*/)(Parameters...)) {
  return {name,
          {std::is_pointer_v<Parameters>...},
          [](unsigned blocks, unsigned threads, std::span<const uint64_t> arguments) {
            return RunGrid<kKernel, Parameters...>(blocks, threads, arguments,
                                                   std::index_sequence_for<Parameters...>());
          }};
}

}  // namespace

CUfunction FindKernel(const std::string& name) {
  static auto* const kernels = new std::vector{Wrap<Fill>("Fill", Fill), Wrap<Step>("Step", Step),
                                               Wrap<Mix>("Mix", Mix), Wrap<Trap>("Trap", Trap)};
  const auto found = std::ranges::find(*kernels, name, &CUfunc_st::name);
  return found == kernels->end() ? nullptr : &*found;
}

}  // namespace fake_cuda
