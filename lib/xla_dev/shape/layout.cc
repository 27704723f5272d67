#include "xla_dev/shape/layout.h"

#include <algorithm>
#include <numeric>

#include <absl/strings/str_join.h>

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<Layout> Layout::Create(Dimensions minor_to_major) {
  Dimensions sorted = minor_to_major;
  std::ranges::sort(sorted);
  if (sorted != ColumnMajor(sorted.size()).minor_to_major()) {
    return InvalidArgument("layout {{{}}} is not a permutation of the dimensions",
                           absl::StrJoin(minor_to_major, ","));
  }
  return Layout(std::move(minor_to_major));
}

Layout Layout::RowMajor(size_t rank) {
  Dimensions order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  return Layout(std::move(order));
}

Layout Layout::ColumnMajor(size_t rank) {
  Dimensions order(rank);
  std::iota(order.begin(), order.end(), 0);
  return Layout(std::move(order));
}

}  // namespace xla_dev
