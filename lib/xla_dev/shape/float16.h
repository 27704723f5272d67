#pragma once

// Conversions between float and the bits of f16 and bf16. They round to nearest, ties to even.
// NVRTC compiles this file too, and has no standard headers.
#ifndef __CUDACC_RTC__
#include <cstdint>
#include <cstring>
#endif

namespace xla_dev {

template <typename To, typename From>
inline To BitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

inline float Bf16ToFloat(uint16_t bits) { return BitCast<float>(uint32_t{bits} << 16); }

inline uint16_t FloatToBf16(float value) {
  const auto bits = BitCast<uint32_t>(value);
  const uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
  return (value != value ? bits | 0x400000 : rounded) >> 16;
}

inline float F16ToFloat(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7fff;
  const uint32_t normal = (magnitude << 13) + (magnitude < 0x7c00 ? 0x38000000 : 0x70000000);
  const auto subnormal = BitCast<uint32_t>(static_cast<float>(bits & 0x3ff) * 0x1p-24F);
  return BitCast<float>((magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000U) << 16);
}

inline uint16_t FloatToF16(float value) {
  const auto bits = BitCast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7fffffff;
  // Beside 0.5, a float's last bit is worth f16's smallest step, so the addition does the rounding.
  const uint32_t subnormal = BitCast<uint32_t>(BitCast<float>(magnitude) + 0.5F) - 0x3f000000;
  const uint32_t normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint32_t finite = magnitude < 0x38800000 ? subnormal : normal;
  const uint32_t special = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
  return (magnitude < 0x47800000 ? finite : special) | (bits >> 16 & 0x8000);
}

}  // namespace xla_dev
