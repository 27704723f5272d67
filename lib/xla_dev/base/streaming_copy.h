#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace xla_dev {

// For a target that no cache could keep. An ordinary store first reads the line that it will
// overwrite, and these do not. Other threads see them after FinishStreamingCopies.
inline void StreamingCopy(std::byte* to, const void* from, size_t size) {
#if defined(__SSE2__)
  constexpr size_t kLine = 64;
  if ((reinterpret_cast<uintptr_t>(to) | size) % kLine == 0) {
    for (size_t i = 0; i < size / sizeof(__m128i); ++i) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to) + i,
                       _mm_loadu_si128(static_cast<const __m128i*>(from) + i));
    }
    return;
  }
#endif
  std::memmove(to, from, size);
}

inline void FinishStreamingCopies() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

// From this size on it pays. At half of it, a fused loop was a third slower for it.
inline constexpr size_t kStreamingBytes = size_t{32} << 20;

}  // namespace xla_dev
