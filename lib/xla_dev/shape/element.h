#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "xla_dev/shape/primitive_type.h"

// Single elements of a type that is only known at run time.
namespace xla_dev {

// An element as it lies in memory, padded with zeros.
using Bits = uint64_t;

inline Bits LoadElement(const std::byte* array, int width, int64_t index) {
  switch (width) {
    case 1:
      return reinterpret_cast<const uint8_t*>(array)[index];
    case 2:
      return reinterpret_cast<const uint16_t*>(array)[index];
    case 4: {
      uint32_t bits = 0;
      std::memcpy(&bits, array + 4 * index, 4);
      return bits;
    }
    default: {
      Bits bits = 0;
      std::memcpy(&bits, array + 8 * index, 8);
      return bits;
    }
  }
}

inline void StoreElement(std::byte* array, int width, int64_t index, Bits bits) {
  switch (width) {
    case 1:
      array[index] = static_cast<std::byte>(bits);
      return;
    case 2:
      reinterpret_cast<uint16_t*>(array)[index] = bits;
      return;
    case 4: {
      const auto narrow = static_cast<uint32_t>(bits);
      std::memcpy(array + 4 * index, &narrow, 4);
      return;
    }
    default:
      std::memcpy(array + 8 * index, &bits, 8);
  }
}

// Reads the bits as a two's complement number of the type's width.
inline int64_t SignExtend(PrimitiveType type, Bits bits) {
  const int spare = 64 - 8 * ByteWidth(type);
  return static_cast<int64_t>(bits << spare) >> spare;
}

// Wraps to an integer type. A pred is whether the value is not zero.
inline Bits FromInteger(PrimitiveType type, uint64_t value) {
  if (type == PrimitiveType::kPred) return value != 0 ? 1 : 0;
  return value & ~Bits{0} >> (64 - 8 * ByteWidth(type));
}

double ToDouble(PrimitiveType type, Bits bits);

// Rounds to a float type. To an integer type it truncates and saturates, and NaN gives 0.
Bits FromDouble(PrimitiveType type, double value);

// The least and the greatest value, which for a float type are infinite.
Bits LowestValue(PrimitiveType type);
Bits HighestValue(PrimitiveType type);

std::string FormatElement(PrimitiveType type, Bits bits);

}  // namespace xla_dev
