#pragma once

#include <memory>
#include <utility>

#include <absl/container/inlined_vector.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/shape/shape.h"

namespace xla_dev {

// Host data with a shape. Copies share the data, as those of a span or a shared_ptr do.
class Literal {
 public:
  // Owns its data, which starts as zeros.
  static absl::StatusOr<Literal> Create(const Shape& shape);

  // Views `arrays`, one for each array of the shape, in order. They must outlive every copy of the
  // literal, unless `owner` keeps them alive.
  static absl::StatusOr<Literal> Borrow(const Shape& shape, std::span<const Bytes> arrays,
                                        std::shared_ptr<const void> owner = nullptr);

  const Shape& shape() const { return shape_; }

  // The data of a node, by number. A tuple node has none.
  Bytes bytes(size_t node = 0) const { return nodes_[node]; }
  template <typename T>
  std::span<T> data(size_t node = 0) const {
    return ViewAs<T>(nodes_[node]);
  }

  // The part at `index`, sharing this literal's data.
  absl::StatusOr<Literal> Element(const ShapeIndex& index) const;

  // A new literal with the same values in the layouts of `shape`, which must be compatible.
  absl::StatusOr<Literal> Relayout(const Shape& shape) const;

 private:
  Literal(Shape shape, std::shared_ptr<const void> owner)
      : shape_(std::move(shape)), owner_(std::move(owner)) {}

  Shape shape_;
  absl::InlinedVector<Bytes, 1> nodes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace xla_dev
