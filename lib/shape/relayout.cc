#include "shape/relayout.h"

#include <algorithm>
#include <array>
#include <cstring>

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

// Swaps `read`, contiguous in the source, with `write`, contiguous in the target. Tiles pass
// through a buffer so that both sides move whole cache lines, whatever their strides.
template <typename Element>
void Transpose(const std::byte* from, std::byte* to, Axis read, Axis write) {
  constexpr int64_t kTile = 32;
  constexpr int64_t kWidth = sizeof(Element);
  std::array<std::array<Element, kTile>, kTile> tile{};
  for (int64_t r0 = 0; r0 < read.size; r0 += kTile) {
    const int64_t rows = std::min(kTile, read.size - r0);
    for (int64_t w0 = 0; w0 < write.size; w0 += kTile) {
      const int64_t columns = std::min(kTile, write.size - w0);
      for (int64_t w = 0; w < columns; ++w) {
        const std::byte* line = from + (w0 + w) * write.from_stride + r0 * kWidth;
        for (int64_t r = 0; r < rows; ++r) std::memcpy(&tile[r][w], line + r * kWidth, kWidth);
      }
      for (int64_t r = 0; r < rows; ++r) {
        std::memcpy(to + (r0 + r) * read.to_stride + w0 * kWidth, tile[r].data(), columns * kWidth);
      }
    }
  }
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
