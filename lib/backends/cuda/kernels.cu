// The fixed kernels. stream_executor/fixed_kernels.h says what they compute.

#include <cstdint>

namespace {

__device__ uint64_t ThreadNumber() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ uint64_t ThreadCount() { return uint64_t{gridDim.x} * blockDim.x; }

}  // namespace

extern "C" __global__ void Fill(uint32_t* target, uint64_t words, uint64_t value) {
  for (uint64_t i = ThreadNumber(); i < words; i += ThreadCount()) {
    target[i] = static_cast<uint32_t>(value);
  }
}

extern "C" __global__ void Step(uint32_t* word, uint64_t multiplier, uint64_t increment) {
  *word = static_cast<uint32_t>(*word * multiplier + increment);
}

extern "C" __global__ void Mix(const uint32_t* input, uint64_t input_words, uint32_t* output,
                               uint64_t output_words, uint64_t multiply_adds, uint64_t multiplier,
                               uint64_t increment) {
  const bool sums = output_words < input_words;
  const uint64_t items = sums ? input_words : output_words;
  const uint64_t steps = multiply_adds / items;
  const uint64_t longer_items = multiply_adds % items;

  // The lanes are a multiple of the output's length, so all items of a lane go to one word, and a
  // small output still keeps every thread busy.
  const uint64_t repeats = sums ? ThreadCount() / output_words : 1;
  const uint64_t lanes = (repeats > 1 ? repeats : 1) * output_words;
  for (uint64_t lane = ThreadNumber(); lane < lanes && lane < items; lane += ThreadCount()) {
    uint32_t sum = 0;
    for (uint64_t item = lane; item < items; item += lanes) {
      uint32_t x = input[item < input_words ? item : item % input_words] *
                   static_cast<uint32_t>(2 * item + 1);
      for (uint64_t left = steps + (item < longer_items ? 1 : 0); left > 0; --left) {
        x = x * static_cast<uint32_t>(multiplier) + static_cast<uint32_t>(increment);
      }
      sum += x;
    }
    if (sums) {
      atomicAdd(&output[lane % output_words], sum);
    } else {
      output[lane] = sum;
    }
  }
}

extern "C" __global__ void Trap() { __trap(); }
