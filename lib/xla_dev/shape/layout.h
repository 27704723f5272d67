#pragma once

#include <cstdint>
#include <utility>

#include <absl/container/inlined_vector.h>
#include <absl/status/statusor.h>

namespace xla_dev {

using Dimensions = absl::InlinedVector<int64_t, 4>;

// The order of an array's dimensions in memory, from the one that varies fastest.
class Layout {
 public:
  // InvalidArgument unless `minor_to_major` is a permutation of 0, 1, ...
  static absl::StatusOr<Layout> Create(Dimensions minor_to_major);
  static Layout RowMajor(size_t rank);
  static Layout ColumnMajor(size_t rank);

  Layout() = default;

  const Dimensions& minor_to_major() const { return minor_to_major_; }
  bool operator==(const Layout&) const = default;

 private:
  explicit Layout(Dimensions minor_to_major) : minor_to_major_(std::move(minor_to_major)) {}

  Dimensions minor_to_major_;
};

}  // namespace xla_dev
