#pragma once

#include <span>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "xla_dev/shape/literal.h"

// XLA's arrays, which have more element types than the runtime's.
namespace xla_dev::pjrt {

struct ElementType {
  bool is_complex() const { return name.starts_with('c'); }
  // Of 8 bits or fewer, and unknown to the runtime. The host keeps each in a byte.
  bool is_narrow() const { return stored_as == PrimitiveType::kU8 && name != "u8"; }

  std::string_view name;  // As in HLO.
  int xla_number;
  int api_number;
  PrimitiveType stored_as;  // For a complex number, each of its two parts.
};

std::span<const ElementType> ElementTypes();
// `name` must be one of them.
const ElementType& ElementNamed(std::string_view name);

struct ArrayType {
  // Row-major. Complex numbers add a last dimension of 2.
  absl::StatusOr<Shape> Stored() const;
  size_t element_bytes() const;
  // "c64[2,3]".
  std::string ToString() const;

  bool operator==(const ArrayType&) const = default;

  const ElementType* element;
  Dimensions dimensions;
};

// Zeros.
absl::StatusOr<Literal> CreateArray(const ArrayType& type);

// As RandomLiteral. Narrow types get small finite values.
absl::StatusOr<Literal> RandomArray(const ArrayType& type, uint64_t seed);

}  // namespace xla_dev::pjrt
