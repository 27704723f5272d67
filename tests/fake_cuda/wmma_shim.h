#pragma once

// As much of <mma.h> as the product's kernel uses. A warp's first thread does the work of all.

#include <array>

#include "tests/fake_cuda/cpu_shim.h"
#include "xla_dev/shape/float16.h"

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.
using half = uint16_t;

namespace nvcuda::wmma {
namespace {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t : uint8_t { mem_row_major };

constexpr int kTile = 16;
bool Works() { return threadIdx.x % 32 == 0; }

template <typename Use, int, int, int, typename Element, typename Layout = void>
struct fragment {
  std::array<std::array<float, kTile>, kTile> values;
};

template <typename Fragment>
void fill_fragment(Fragment& tile, float value) {
  for (auto& row : tile.values) row.fill(value);
}

template <typename Use, typename Layout>
void load_matrix_sync(fragment<Use, kTile, kTile, kTile, half, Layout>& tile, const half* data,
                      uint64_t lead) {
  for (int i = 0; Works() && i < kTile * kTile; ++i) {
    const int row = i / kTile;
    const int column = i % kTile;
    tile.values[row][column] = xla_dev::F16ToFloat(
        data[std::is_same_v<Layout, row_major> ? row * lead + column : column * lead + row]);
  }
}

template <typename Sums, typename Left, typename Right>
void mma_sync(Sums& result, const Left& left, const Right& right, const Sums& start) {
  for (int i = 0; Works() && i < kTile * kTile; ++i) {
    float sum = start.values[i / kTile][i % kTile];
    for (int k = 0; k < kTile; ++k) sum += left.values[i / kTile][k] * right.values[k][i % kTile];
    result.values[i / kTile][i % kTile] = sum;
  }
}

template <typename Fragment>
void store_matrix_sync(float* data, const Fragment& tile, uint64_t lead, layout_t /*layout*/) {
  for (int i = 0; Works() && i < kTile * kTile; ++i)
    data[i / kTile * lead + i % kTile] = tile.values[i / kTile][i % kTile];
}

}  // namespace
}  // namespace nvcuda::wmma
// NOLINTEND(readability-identifier-naming)
