// Highway compiles this file once for each instruction set.
//
// A task computes one block of the result. It copies a block of the right operand into panels that
// stay in the second-level cache, and passes a few rows of the left one over them at a time.
// Strides and half floats only concern those copies.
#include <algorithm>
#include <array>
#include <vector>

#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/backends/host/parallel_for.h"
#include "xla_dev/backends/host/tile_functions.h"
#include "xla_dev/base/units.h"
#include "xla_dev/shape/float16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "xla_dev/backends/host/matmul.cc"
#include <hwy/foreach_target.h>
// Only now may the rest of Highway be included.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace xla_dev::host::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Six rows of two vectors fill twelve of AVX2's sixteen registers with sums.
constexpr int64_t kPanelRows = 6;
template <typename T>
constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
template <typename T>
constexpr int64_t kPanelColumns = 2 * kLanes<T>;

constexpr int64_t kBlockRows = 48 * kPanelRows;
constexpr int64_t kBlockColumns = 256;
constexpr int64_t kBlockDepth = 256;
constexpr size_t kAlignment = 64;

template <typename Element>
struct Matrix {
  Element* data;
  int64_t row_stride;
  int64_t column_stride;

  Matrix From(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

template <typename T>
T Same(T value) {
  return value;
}

template <auto kWiden, typename Element, typename T>
HWY_INLINE void Pack(Matrix<const Element> from, Extent extent, T* HWY_RESTRICT to,
                     int64_t to_stride) {
  for (int64_t row = 0; row < extent.rows; ++row, to += to_stride) {
    const Element* const line = from.From(row, 0).data;
    if (from.column_stride == 1) {
      for (int64_t i = 0; i < extent.columns; ++i) to[i] = kWiden(line[i]);
    } else {
      for (int64_t i = 0; i < extent.columns; ++i) to[i] = kWiden(line[i * from.column_stride]);
    }
  }
}

// Reads `from` in the order that it lies in memory, a few lines at a time.
template <auto kWiden, typename Element, typename T>
void PackPanels(Matrix<const Element> from, Extent extent, T* panels) {
  constexpr int64_t kWidth = kPanelColumns<T>;
  const int64_t lines = from.column_stride == 1 ? 4 : extent.rows;
  for (int64_t row = 0; row < extent.rows; row += lines) {
    const int64_t rows = std::min(lines, extent.rows - row);
    for (int64_t column = 0; column < extent.columns; column += kWidth) {
      T* const to = panels + column * extent.rows + row * kWidth;
      if (column + kWidth <= extent.columns) {
        Pack<kWiden>(from.From(row, column), {rows, kWidth}, to,
                     kWidth);  // Unrolled, for a constant.
      } else {
        Pack<kWiden>(from.From(row, column), {rows, extent.columns - column}, to, kWidth);
      }
    }
  }
}

// Adds a whole panel's products to `sums`, or without `adds` overwrites them.
template <typename T>
HWY_NOINLINE void MultiplyPanels(const T* left, const T* right, int64_t depth, T* sums,
                                 int64_t sums_stride, bool adds) {
  const hn::ScalableTag<T> tag;
  std::array<hn::Vec<decltype(tag)>, 2 * kPanelRows> totals;
#pragma GCC unroll 12
  for (auto& total : totals) total = hn::Zero(tag);
#pragma GCC unroll 4
  for (int64_t k = 0; k < depth; ++k) {
    const auto first = hn::Load(tag, right + k * kPanelColumns<T>);
    const auto second = hn::Load(tag, right + k * kPanelColumns<T> + kLanes<T>);
#pragma GCC unroll 6
    for (int64_t row = 0; row < kPanelRows; ++row) {
      const auto factor = hn::Set(tag, left[row * kBlockDepth + k]);
      totals[2 * row] = hn::MulAdd(factor, first, totals[2 * row]);
      totals[2 * row + 1] = hn::MulAdd(factor, second, totals[2 * row + 1]);
    }
  }
#pragma GCC unroll 12
  for (int64_t i = 0; i < 2 * kPanelRows; ++i) {
    T* const at = sums + i / 2 * sums_stride + i % 2 * kLanes<T>;
    hn::StoreU(adds ? hn::Add(totals[i], hn::LoadU(tag, at)) : totals[i], tag, at);
  }
}

template <typename T>
void MultiplyInto(const T* left, const T* right, int64_t depth, Matrix<T> result, Extent extent,
                  bool adds) {
  if (extent.rows == kPanelRows && extent.columns == kPanelColumns<T>) {
    return MultiplyPanels(left, right, depth, result.data, result.row_stride, adds);
  }
  std::array<T, kPanelRows * kPanelColumns<T>> whole;
  MultiplyPanels(left, right, depth, whole.data(), kPanelColumns<T>, /*adds=*/false);
  for (int64_t row = 0; row < extent.rows; ++row) {
    T* const line = result.From(row, 0).data;
    for (int64_t i = 0; i < extent.columns; ++i) {
      line[i] = (adds ? line[i] : 0) + whole[row * kPanelColumns<T> + i];
    }
  }
}

template <auto kWiden, typename Element, typename T>
void MultiplyBlock(Matrix<const Element> lhs, Matrix<const Element> rhs, Matrix<T> result,
                   Extent block, int64_t k) {
  constexpr int64_t kWidth = kPanelColumns<T>;
  // At an edge, what an earlier panel left here is multiplied too, and the products are dropped.
  thread_local std::vector<T> room((kPanelRows + kBlockColumns) * kBlockDepth + kAlignment);
  T* const left =
      room.data() + (-reinterpret_cast<uintptr_t>(room.data()) % kAlignment) / sizeof(T);
  T* const right = left + kPanelRows * kBlockDepth;

  for (int64_t done = 0; done < k; done += kBlockDepth) {
    const int64_t depth = std::min(kBlockDepth, k - done);
    PackPanels<kWiden>(rhs.From(done, 0), {depth, block.columns}, right);
    for (int64_t row = 0; row < block.rows; row += kPanelRows) {
      const int64_t rows = std::min(kPanelRows, block.rows - row);
      Pack<kWiden>(lhs.From(row, done), {rows, depth}, left, kBlockDepth);
      for (int64_t column = 0; column < block.columns; column += kWidth) {
        MultiplyInto(left, right + column * depth, depth, result.From(row, column),
                     {rows, std::min(kWidth, block.columns - column)}, /*adds=*/done > 0);
      }
    }
  }
}

template <typename Element, typename T, T (*kWiden)(Element)>
void Multiply(const compiler::MatMul& matmul, const uint64_t* buffers, ThreadPool* pool) {
  const auto operand = [&](const compiler::Access& access, int64_t batch) {
    const auto& [offset, strides] = access.positions;
    return Matrix<const Element>{
        HostPointer<const Element>(buffers[access.buffer]) + offset + batch * strides[0],
        strides[1], strides[2]};
  };
  const int64_t down = DivideRoundingUp(matmul.m, kBlockRows);
  const int64_t across = DivideRoundingUp(matmul.n, kBlockColumns);
  constexpr int64_t kFewestProductsToShare = 1 << 21;
  const bool shares = matmul.batch * matmul.m * matmul.n >= kFewestProductsToShare / matmul.k;
  ParallelFor(shares ? pool : nullptr, matmul.batch * down * across, [&](int64_t task) HWY_ATTR {
    const int64_t batch = task / across / down;
    const int64_t row = task / across % down * kBlockRows;
    const int64_t column = task % across * kBlockColumns;
    const Matrix<T> result{HostPointer<T>(buffers[matmul.result]), matmul.n, 1};
    MultiplyBlock<kWiden>(
        operand(matmul.lhs, batch).From(row, 0), operand(matmul.rhs, batch).From(0, column),
        result.From(batch * matmul.m + row, column),
        {std::min(kBlockRows, matmul.m - row), std::min(kBlockColumns, matmul.n - column)},
        matmul.k);
  });
}

}  // namespace

void MultiplyAnyType(const compiler::MatMul& matmul, const uint64_t* buffers, ThreadPool* pool) {
  switch (matmul.operand_type) {
    case PrimitiveType::kF16:
      return Multiply<uint16_t, float, F16ToFloat>(matmul, buffers, pool);
    case PrimitiveType::kBF16:
      return Multiply<uint16_t, float, Bf16ToFloat>(matmul, buffers, pool);
    case PrimitiveType::kF32:
      return Multiply<float, float, Same>(matmul, buffers, pool);
    default:
      return Multiply<double, double, Same>(matmul, buffers, pool);
  }
}

}  // namespace xla_dev::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_dev::host {

HWY_EXPORT(MultiplyAnyType);

void RunMatMul(const compiler::MatMul& matmul, const uint64_t* buffers, ThreadPool* pool) {
  HWY_DYNAMIC_DISPATCH(MultiplyAnyType)(matmul, buffers, pool);
}

}  // namespace xla_dev::host
#endif
