#include <algorithm>
#include <array>
#include <span>

#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev {
namespace {

void Fill(const uint64_t* arguments) {
  std::fill_n(HostPointer<uint32_t>(arguments[0]), arguments[1],
              static_cast<uint32_t>(arguments[2]));
}

void Step(const uint64_t* arguments) {
  uint32_t& word = *HostPointer<uint32_t>(arguments[0]);
  word = static_cast<uint32_t>(word * arguments[1] + arguments[2]);
}

// Items go through their steps a tile at a time, which stays in the first-level cache and gives
// the vector units independent work.
[[gnu::always_inline]] inline void MixTiles(const uint64_t* arguments) {
  constexpr size_t kTile = 1024;
  const std::span input(HostPointer<const uint32_t>(arguments[0]), arguments[1]);
  const std::span output(HostPointer<uint32_t>(arguments[2]), arguments[3]);
  const size_t items = std::max(input.size(), output.size());
  const uint64_t steps = arguments[4] / items;
  const size_t longer_items = arguments[4] % items;
  const auto multiplier = static_cast<uint32_t>(arguments[5]);
  const auto increment = static_cast<uint32_t>(arguments[6]);

  // A tiny output would cut every tile short, so its sums are spread over a multiple of its size.
  alignas(64) std::array<uint32_t, 2 * kTile> spread{};
  const bool sums = output.size() < input.size();
  const bool spreads = sums && output.size() < kTile;
  const std::span target =
      spreads ? std::span(spread).first(spread.size() / output.size() * output.size()) : output;

  alignas(64) std::array<uint32_t, kTile> tile{};
  for (size_t item = 0; item < items;) {
    const auto from = input.subspan(item % input.size());
    const auto to = target.subspan(item % target.size());
    const bool longer = item < longer_items;
    const size_t count =
        std::min({kTile, from.size(), to.size(), (longer ? longer_items : items) - item});

    auto odd = static_cast<uint32_t>(2 * item + 1);
    for (size_t i = 0; i < count; ++i, odd += 2) tile[i] = from[i] * odd;
    for (uint64_t left = steps + (longer ? 1 : 0); left > 0; --left) {
      for (size_t i = 0; i < count; ++i) tile[i] = tile[i] * multiplier + increment;
    }
    if (sums) {
      for (size_t i = 0; i < count; ++i) to[i] += tile[i];
    } else {
      std::copy_n(tile.begin(), count, to.begin());
    }
    item += count;
  }
  if (!spreads) return;
  for (size_t i = 0; i < target.size(); ++i) output[i % output.size()] += target[i];
}

void Mix(const uint64_t* arguments) { MixTiles(arguments); }

#if defined(__x86_64__)
[[gnu::target("avx2")]] void MixAvx2(const uint64_t* arguments) { MixTiles(arguments); }
HostKernel WidestMix() { return __builtin_cpu_supports("avx2") ? MixAvx2 : Mix; }
#else
HostKernel WidestMix() { return Mix; }
#endif

void WritePattern(const uint64_t* arguments) {
  const std::span target(HostPointer<uint64_t>(arguments[0]), arguments[1]);
  const uint64_t flip = arguments[3];
  for (uint64_t position = arguments[2]; uint64_t& block : target)
    block = Pattern::BlockAt(position++) ^ flip;
}

void CheckPattern(const uint64_t* arguments) {
  const std::span source(HostPointer<const uint64_t>(arguments[0]), arguments[1]);
  const uint64_t start = arguments[2];
  const uint64_t flip = arguments[3];
  PatternMismatch mismatch{};
  for (size_t i = 0; i < source.size(); ++i) {
    const uint64_t expected = Pattern::BlockAt(start + i) ^ flip;
    const uint64_t found = source[i];
    if (found != expected && mismatch.blocks++ == 0)
      mismatch = {1, i * sizeof(uint64_t), expected, found};
  }
  *HostPointer<PatternMismatch>(arguments[4]) = mismatch;
}

void MatrixProduct(const uint64_t* arguments) {
  const size_t n = arguments[3];
  for (size_t row = 0; row < n; ++row) {
    const float* const a = HostPointer<const float>(arguments[0]) + row * n;
    float* const c = HostPointer<float>(arguments[2]) + row * n;
    std::fill_n(c, n, 0.0F);
    for (size_t k = 0; k < n; ++k) {
      const float* const b = HostPointer<const float>(arguments[1]) + k * n;
      const float scale = a[k];
      for (size_t column = 0; column < n; ++column) c[column] += scale * b[column];
    }
  }
}

void CopySpans(const uint64_t* arguments) {
  for (const DeviceSpan& span :
       std::span(HostPointer<const DeviceSpan>(arguments[0]), arguments[1])) {
    std::copy_n(HostPointer<const std::byte>(span.from), span.size,
                HostPointer<std::byte>(span.to));
  }
}

}  // namespace

std::map<FixedKernel, Kernel> LoadHostKernels(const StreamExecutor& executor) {
  const auto kernel = [&](const char* name, size_t parameters, HostKernel function) {
    return Kernel{name, parameters, &executor, reinterpret_cast<void*>(function)};
  };
  return {{FixedKernel::kFill, kernel("fill", 3, Fill)},
          {FixedKernel::kStep, kernel("step", 3, Step)},
          {FixedKernel::kMix, kernel("mix", 7, WidestMix())},
          {FixedKernel::kWritePattern, kernel("write_pattern", 4, WritePattern)},
          {FixedKernel::kCheckPattern, kernel("check_pattern", 5, CheckPattern)},
          {FixedKernel::kMatrixProduct, kernel("matrix_product", 4, MatrixProduct)},
          {FixedKernel::kCopySpans, kernel("copy_spans", 2, CopySpans)}};
}

}  // namespace xla_dev
