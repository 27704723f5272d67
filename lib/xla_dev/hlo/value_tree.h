#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "xla_dev/shape/shape.h"

namespace xla_dev::hlo {

// What an instruction gives: an array, or a tuple of such values. Cheap to copy.
template <typename Array>
struct ValueTree {
  using Arrays = std::vector<Array>;

  static ValueTree Tuple(std::vector<ValueTree> elements) {
    return {.elements = std::make_shared<const std::vector<ValueTree>>(std::move(elements))};
  }

  // Takes the arrays of `shape` from `next` onwards.
  static ValueTree Unflatten(const Shape& shape, typename Arrays::const_iterator& next) {
    if (shape.is_array()) return {*next++};
    std::vector<ValueTree> parts;
    for (const Shape& element : shape.elements()) parts.push_back(Unflatten(element, next));
    return Tuple(std::move(parts));
  }

  static ValueTree Of(const Shape& shape, const Arrays& arrays) {
    auto next = arrays.begin();
    return Unflatten(shape, next);
  }

  void AppendTo(Arrays& arrays) const {
    if (!elements) return arrays.push_back(array);
    for (const ValueTree& element : *elements) element.AppendTo(arrays);
  }

  Array array;
  std::shared_ptr<const std::vector<ValueTree>> elements;  // Null for an array.
};

}  // namespace xla_dev::hlo
