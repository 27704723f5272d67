#pragma once

#include <chrono>
#include <cstdint>

namespace xla_dev {

using Nanos = int64_t;

inline constexpr Nanos kMicrosecond = 1000;
inline constexpr Nanos kMillisecond = 1000 * kMicrosecond;
inline constexpr Nanos kSecond = 1000 * kMillisecond;

// The monotonic clock. Every process of a machine reads the same one.
inline Nanos Now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace xla_dev
