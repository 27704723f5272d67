// The fixed kernels. stream_executor/fixed_kernels.h says what they compute.

#include <cstdint>

#ifdef __CUDACC__
#include <mma.h>
#endif

namespace {

__device__ uint64_t ThreadNumber() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ uint64_t ThreadCount() { return uint64_t{gridDim.x} * blockDim.x; }

// As in base/pattern.h.
__device__ uint64_t PatternBlock(uint64_t position) {
  const uint64_t product = position * 0x9e3779b97f4a7c15;
  return product ^ (product >> 29);
}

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

extern "C" __global__ void WritePattern(uint64_t* target, uint64_t blocks, uint64_t start,
                                        uint64_t flip) {
  for (uint64_t i = ThreadNumber(); i < blocks; i += ThreadCount()) {
    target[i] = PatternBlock(start + i) ^ flip;
  }
}

extern "C" __global__ void CheckPattern(const uint64_t* source, uint64_t blocks, uint64_t start,
                                        uint64_t flip, uint64_t* mismatch) {
  for (uint64_t i = ThreadNumber(); i < blocks; i += ThreadCount()) {
    const uint64_t found = source[i];
    const uint64_t expected = PatternBlock(start + i) ^ flip;
    if (found == expected) continue;
    if (atomicAdd(reinterpret_cast<unsigned long long*>(mismatch), 1ULL) > 0) continue;
    mismatch[1] = i * sizeof(uint64_t);
    mismatch[2] = expected;
    mismatch[3] = found;
  }
}

// A thread keeps 8 by 8 sums in registers. Its columns lie apart, so that a warp reads neighbours.
extern "C" __global__ void MatrixProduct(const float* a, const float* b, float* c, uint64_t n) {
  constexpr int kSide = 8;
  const uint64_t tiles = n / kSide;
  for (uint64_t tile = ThreadNumber(); tile < tiles * tiles; tile += ThreadCount()) {
    const uint64_t row = tile / tiles * kSide;
    const uint64_t column = tile % tiles;
    float sums[kSide][kSide] = {};
    for (uint64_t k = 0; k < n; ++k) {
      float across[kSide];
      for (int j = 0; j < kSide; ++j) across[j] = b[k * n + column + j * tiles];
      for (int i = 0; i < kSide; ++i) {
        const float down = a[(row + i) * n + k];
        for (int j = 0; j < kSide; ++j) sums[i][j] += down * across[j];
      }
    }
    for (int i = 0; i < kSide; ++i) {
      for (int j = 0; j < kSide; ++j) c[(row + i) * n + column + j * tiles] = sums[i][j];
    }
  }
}

// As in stream_executor/tensor_cores.h, for f16. Each warp takes tiles of 16 by 16.
extern "C" __global__ void TensorProduct(const half* a, const half* b, float* c, uint64_t side,
                                         uint64_t depth) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
  namespace wmma = nvcuda::wmma;
  constexpr int kTile = 16;
  constexpr int kWarp = 32;
  const uint64_t tiles = side / kTile;
  for (uint64_t tile = ThreadNumber() / kWarp; tile < tiles * tiles;
       tile += ThreadCount() / kWarp) {
    const uint64_t row = tile / tiles * kTile;
    const uint64_t column = tile % tiles * kTile;
    wmma::fragment<wmma::matrix_a, kTile, kTile, kTile, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, kTile, kTile, kTile, half, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, kTile, kTile, kTile, float> sums;
    wmma::fill_fragment(sums, 0.0F);
    for (uint64_t k = 0; k < depth; k += kTile) {
      wmma::load_matrix_sync(left, a + row * depth + k, depth);
      wmma::load_matrix_sync(right, b + column * depth + k, depth);
      wmma::mma_sync(sums, left, right, sums);
    }
    wmma::store_matrix_sync(c + row * side + column, sums, side, wmma::mem_row_major);
  }
#endif
}

// A span is three words: from, to and size. Each block takes whole spans.
extern "C" __global__ void CopySpans(const uint64_t* table, uint64_t spans) {
  for (uint64_t span = blockIdx.x; span < spans; span += gridDim.x) {
    // NOLINTBEGIN(performance-no-int-to-ptr)
    const auto* const from = reinterpret_cast<const uint8_t*>(table[3 * span]);
    auto* const to = reinterpret_cast<uint8_t*>(table[3 * span + 1]);
    // NOLINTEND(performance-no-int-to-ptr)
    const uint64_t size = table[3 * span + 2];
    for (uint64_t i = threadIdx.x; i < size; i += blockDim.x) to[i] = from[i];
  }
}

extern "C" __global__ void Trap() { __trap(); }
