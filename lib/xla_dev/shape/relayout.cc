#include "xla_dev/shape/relayout.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "xla_dev/base/streaming_copy.h"

namespace xla_dev {
namespace {

// One dimension of a copy. Strides are in bytes.
struct Axis {
  int64_t size;
  int64_t from_stride;
  int64_t to_stride;
};

Dimensions ByteStrides(const Shape& shape) {
  Dimensions strides(shape.rank());
  int64_t stride = ByteWidth(shape.element_type());
  for (const int64_t dimension : shape.layout().minor_to_major()) {
    strides[dimension] = stride;
    stride *= shape.dimensions()[dimension];
  }
  return strides;
}

// The dimensions longer than one, from minor to major.
Dimensions StorageOrder(const Shape& shape) {
  Dimensions order;
  for (const int64_t dimension : shape.layout().minor_to_major()) {
    if (shape.dimensions()[dimension] > 1) order.push_back(dimension);
  }
  return order;
}

void Prefetch(const std::byte* from, int64_t size) {
  for (int64_t i = 0; i < size; i += 64) __builtin_prefetch(from + i, /*rw=*/0, /*locality=*/2);
}

// For a length that it knows to be short, GCC makes memcpy a `rep movs`, which is slow to start.
void CopyShortLine(std::byte* to, const void* from, int64_t size) {
  constexpr int64_t kStep = 64;
  const auto* const source = static_cast<const std::byte*>(from);
  if (size % kStep != 0) return void(std::memmove(to, from, size));
  for (int64_t i = 0; i < size; i += kStep) {
    std::memcpy(to + i, source + i, kStep);
    asm("" ::: "memory");  // Or it would make the loop one again.
  }
}

// Fills tile[r][w] from 4 lines of 4 elements, in registers.
template <typename Tile>
void TransposeFours(const std::byte* from, int64_t stride, Tile& tile, int64_t r, int64_t w) {
  using Four [[gnu::vector_size(16)]] = uint32_t;
  const auto line = [&](int64_t i) {
    Four four;
    std::memcpy(&four, from + i * stride, sizeof four);
    return four;
  };
  const auto put = [&](int64_t i, Four four) { std::memcpy(&tile[r + i][w], &four, sizeof four); };
  const Four low01 = __builtin_shufflevector(line(0), line(1), 0, 4, 1, 5);
  const Four high01 = __builtin_shufflevector(line(0), line(1), 2, 6, 3, 7);
  const Four low23 = __builtin_shufflevector(line(2), line(3), 0, 4, 1, 5);
  const Four high23 = __builtin_shufflevector(line(2), line(3), 2, 6, 3, 7);
  put(0, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
  put(1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
  put(2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
  put(3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
}

// Swaps `read`, contiguous in the source, with `write`, contiguous in the target. Tiles pass
// through a buffer so that both sides move whole cache lines, whatever their strides.
template <typename Element>
void Transpose(const std::byte* from, std::byte* to, Axis read, Axis write) {
  constexpr int64_t kWidth = sizeof(Element);
  constexpr int64_t kRows = 64;
  constexpr int64_t kColumns = 256 / kWidth;
  const bool streams = static_cast<size_t>(read.size * write.size * kWidth) >= kStreamingBytes;
  // With a line to spare in each row, a column of the tile is spread over the cache's sets.
  alignas(64) std::array<std::array<Element, kColumns + 64 / kWidth>, kRows> tile;
  for (int64_t w0 = 0; w0 < write.size; w0 += kColumns) {
    const int64_t columns = std::min(kColumns, write.size - w0);
    for (int64_t r0 = 0; r0 < read.size; r0 += kRows) {
      const int64_t rows = std::min(kRows, read.size - r0);
      const int64_t next_rows = std::min(kRows, read.size - r0 - rows);
      const int64_t step = kWidth == 4 && rows % 4 == 0 && columns % 4 == 0 ? 4 : 1;
      for (int64_t w = 0; w < columns; w += step) {
        const std::byte* const line = from + (w0 + w) * write.from_stride + r0 * kWidth;
        // The processor cannot follow so many lines at once, so it is told of the next tile.
        for (int64_t i = 0; i < step; ++i) {
          Prefetch(line + i * write.from_stride + rows * kWidth, next_rows * kWidth);
        }
        if (step == 1) {
          for (int64_t r = 0; r < rows; ++r) std::memcpy(&tile[r][w], line + r * kWidth, kWidth);
        } else if constexpr (kWidth == 4) {
          for (int64_t r = 0; r < rows; r += 4)
            TransposeFours(line + r * kWidth, write.from_stride, tile, r, w);
        }
      }
      for (int64_t r = 0; r < rows; ++r) {
        std::byte* const line = to + (r0 + r) * read.to_stride + w0 * kWidth;
        if (streams) {
          StreamingCopy(line, tile[r].data(), columns * kWidth);
        } else {
          if (r < next_rows) Prefetch(line + kRows * read.to_stride, columns * kWidth);
          CopyShortLine(line, tile[r].data(), columns * kWidth);
        }
      }
    }
  }
  FinishStreamingCopies();
}

auto TransposeFor(int width) {
  switch (width) {
    case 1:
      return Transpose<uint8_t>;
    case 2:
      return Transpose<uint16_t>;
    case 4:
      return Transpose<uint32_t>;
    default:
      return Transpose<uint64_t>;
  }
}

template <typename Copy>
void ForEachPosition(std::span<const Axis> axes, const std::byte* from, std::byte* to,
                     const Copy& copy) {
  if (axes.empty()) return copy(from, to);
  const Axis& major = axes.back();
  for (int64_t i = 0; i < major.size; ++i) {
    ForEachPosition(axes.first(axes.size() - 1), from + i * major.from_stride,
                    to + i * major.to_stride, copy);
  }
}

}  // namespace

bool SameElementOrder(const Shape& a, const Shape& b) {
  return a.layout() == b.layout() || a.element_count() == 0 || StorageOrder(a) == StorageOrder(b);
}

void RelayoutArray(const Shape& from_shape, ConstBytes from, const Shape& to_shape, Bytes to) {
  if (SameElementOrder(from_shape, to_shape)) {
    std::ranges::copy(from, to.begin());
    return;
  }
  const Dimensions from_strides = ByteStrides(from_shape);
  const Dimensions to_strides = ByteStrides(to_shape);
  const auto axis = [&](int64_t dimension) {
    return Axis{to_shape.dimensions()[dimension], from_strides[dimension], to_strides[dimension]};
  };
  const int64_t read = StorageOrder(from_shape).front();
  const int64_t write = StorageOrder(to_shape).front();
  std::vector<Axis> outer;
  for (const int64_t dimension : StorageOrder(to_shape)) {
    if (dimension != read && dimension != write) outer.push_back(axis(dimension));
  }

  const int width = ByteWidth(to_shape.element_type());
  const auto transpose = TransposeFor(width);
  ForEachPosition(outer, from.data(), to.data(), [&](const std::byte* source, std::byte* target) {
    if (read == write) {
      std::memcpy(target, source, axis(read).size * width);
    } else {
      transpose(source, target, axis(read), axis(write));
    }
  });
}

}  // namespace xla_dev
