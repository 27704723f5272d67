#include "reports/stats/histogram.h"

#include <algorithm>
#include <bit>

namespace xla_dev {
namespace {

// A bucket is a double's exponent and the top ten bits of its mantissa.
constexpr int kDroppedBits = 42;

double Middle(uint32_t bucket) {
  return std::bit_cast<double>((uint64_t{bucket} * 2 + 1) << (kDroppedBits - 1));
}

}  // namespace

void Histogram::Add(double value) {
  buckets[static_cast<uint32_t>(std::bit_cast<uint64_t>(value) >> kDroppedBits)] += 1;
  min = count == 0 ? value : std::min(min, value);
  max = std::max(max, value);
  count += 1;
}

void Histogram::Merge(const Histogram& other) {
  if (other.count == 0) return;
  for (const auto& [bucket, values] : other.buckets) buckets[bucket] += values;
  min = count == 0 ? other.min : std::min(min, other.min);
  max = std::max(max, other.max);
  count += other.count;
}

double Histogram::Percentile(int percent) const {
  const int64_t rank = (count * percent + 99) / 100;
  if (rank >= count) return max;
  int64_t seen = 0;
  for (const auto& [bucket, values] : buckets) {
    seen += values;
    if (seen >= rank) return std::clamp(Middle(bucket), min, max);
  }
  return max;
}

}  // namespace xla_dev
