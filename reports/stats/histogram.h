#pragma once

#include <cstdint>
#include <map>

namespace xla_dev {

// Any number of positive values in bounded space. Percentiles are within 0.05% of the exact ones;
// the extremes are exact.
struct Histogram {
  std::map<uint32_t, int64_t> buckets;
  int64_t count = 0;
  double min = 0;
  double max = 0;

  void Add(double value);
  void Merge(const Histogram& other);

  // The smallest value that `percent` of the values do not exceed. 0 if there are none.
  double Percentile(int percent) const;
};

}  // namespace xla_dev
