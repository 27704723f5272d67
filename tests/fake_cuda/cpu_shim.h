#pragma once

// As much of CUDA C++ as the product's kernels use, for a CPU compiler.
//
// A kernel that synchronises becomes a coroutine. So a block's threads run one after another, each
// up to its next barrier or shuffle, and no second thread or stack is needed.

#include <coroutine>
#include <cstdint>
#include <cstring>
#include <utility>

#include "tests/fake_cuda/cpu_kernel.h"

// Only the engine's thread runs kernels.
namespace {

struct Coordinate {
  unsigned x = 0;
};
Coordinate blockIdx, threadIdx, gridDim, blockDim;

namespace shim {

constexpr unsigned kMostThreads = 1024;
bool trapped = false;
std::coroutine_handle<> waiting[kMostThreads];
// What each thread offers to a shuffle: in this round, and in the one before.
uint64_t offered[2][kMostThreads];
unsigned round = 0;

struct Barrier : std::suspend_always {
  static void await_suspend(std::coroutine_handle<> thread) { waiting[threadIdx.x] = thread; }
};

template <typename T>
struct Shuffle : Barrier {
  Shuffle(T value, unsigned lane_mask) : partner(threadIdx.x ^ lane_mask) {
    std::memcpy(&offered[round % 2][threadIdx.x], &value, sizeof value);
    trapped |= lane_mask >= 32;
  }
  T await_resume() const {
    T value;
    std::memcpy(&value, &offered[(round - 1) % 2][partner], sizeof value);
    return value;
  }
  unsigned partner;
};

// Backwards, since no order is promised. False if only some of the threads reach a barrier.
template <typename Start>
bool RunBlock(const Start& start) {
  for (round = 0;; ++round) {
    unsigned stopped = 0;
    for (threadIdx.x = blockDim.x; threadIdx.x-- > 0;) {
      const std::coroutine_handle<> thread = waiting[threadIdx.x];
      waiting[threadIdx.x] = nullptr;
      round == 0 ? start() : thread.resume();
      stopped += waiting[threadIdx.x] ? 1 : 0;
    }
    if (stopped < blockDim.x) return stopped == 0;
  }
}

template <auto kKernel, typename... Parameters, unsigned... kIndex>
fake_cuda::CpuKernel Wrap(const char* name, void (* /*signature*/)(Parameters...),
                          std::integer_sequence<unsigned, kIndex...> /*indices*/) {
  static constexpr bool kIsPointer[] = {std::is_pointer_v<Parameters>..., false};
  return {
      name, sizeof...(Parameters), kIsPointer,
      [](unsigned blocks, unsigned threads, [[maybe_unused]] const uint64_t* arguments) {
        using enum fake_cuda::CpuKernel::Outcome;
        gridDim.x = blocks;
        blockDim.x = threads;
        trapped = false;
        for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
          if (!RunBlock([&] { kKernel(__builtin_bit_cast(Parameters, arguments[kIndex])...); })) {
            return kDiverged;
          }
        }
        return trapped ? kTrapped : kDone;
      }};
}

template <typename... Parameters>
std::make_integer_sequence<unsigned, sizeof...(Parameters)> IndicesOf(void (*)(Parameters...));

}  // namespace shim

template <typename T>
T atomicAdd(T* target, T value) {
  return std::exchange(*target, *target + value);
}
[[maybe_unused]] void __trap() { shim::trapped = true; }

}  // namespace

template <typename... Parameters>
struct std::coroutine_traits<void, Parameters...> {
  struct promise_type {
    void get_return_object() {}
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(threads)
#define __syncthreads() co_await shim::Barrier()
#define __shfl_xor_sync(members, value, lane_mask) co_await shim::Shuffle(value, lane_mask)

#define FAKE_CUDA_KERNEL(name) shim::Wrap<name>(#name, name, decltype(shim::IndicesOf(name))())
