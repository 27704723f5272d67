#pragma once

#include <cstdint>

#include "xla_dev/base/units.h"

// What the reader refuses. All are far above what real dumps hold.
namespace xla_dev::hlo {

inline constexpr int64_t kLargestFile = 512 * kMiB;
inline constexpr int64_t kMostInstructions = 2'000'000;
inline constexpr int64_t kMostExpandedInstructions = 20'000'000;  // With every call written out.
inline constexpr int kDeepestTuple = 64;
inline constexpr int kDeepestCall = 200;
inline constexpr size_t kHighestRank = 32;
// Keeps every sum of a few sizes or offsets within 64 bits.
inline constexpr int64_t kLargestArray = int64_t{1} << 48;

}  // namespace xla_dev::hlo
