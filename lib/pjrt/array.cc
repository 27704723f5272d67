#include "pjrt/array.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_join.h>

#include "xla_dev/base/status.h"
#include "xla_dev/shape/random_literal.h"

namespace xla_dev::pjrt {

std::span<const ElementType> ElementTypes() {
  using enum PrimitiveType;
  static constexpr auto kTypes = std::to_array<ElementType>({
      {"pred", 1, 1, kPred},       {"s8", 2, 2, kS8},           {"s16", 3, 3, kS16},
      {"s32", 4, 4, kS32},         {"s64", 5, 5, kS64},         {"u8", 6, 6, kU8},
      {"u16", 7, 7, kU16},         {"u32", 8, 8, kU32},         {"u64", 9, 9, kU64},
      {"f16", 10, 10, kF16},       {"f32", 11, 11, kF32},       {"f64", 12, 12, kF64},
      {"bf16", 16, 13, kBF16},     {"c64", 15, 14, kF32},       {"c128", 18, 15, kF64},
      {"f8e5m2", 19, 16, kU8},     {"f8e4m3fn", 20, 17, kU8},   {"f8e4m3b11fnuz", 23, 18, kU8},
      {"f8e5m2fnuz", 24, 19, kU8}, {"f8e4m3fnuz", 25, 20, kU8}, {"s4", 21, 21, kU8},
      {"u4", 22, 22, kU8},         {"s2", 26, 24, kU8},         {"u2", 27, 25, kU8},
      {"f8e4m3", 28, 26, kU8},     {"f8e3m4", 29, 27, kU8},     {"f8e8m0fnu", 33, 28, kU8},
      {"f4e2m1fn", 32, 29, kU8},
  });
  return kTypes;
}

const ElementType& ElementNamed(std::string_view name) {
  return *std::ranges::find(ElementTypes(), name, &ElementType::name);
}

absl::StatusOr<Shape> ArrayType::Stored() const {
  Dimensions stored = dimensions;
  if (element->is_complex()) stored.push_back(2);
  return Shape::Array(element->stored_as, stored);
}

size_t ArrayType::element_bytes() const {
  return size_t{element->is_complex() ? 2U : 1U} * ByteWidth(element->stored_as);
}

std::string ArrayType::ToString() const {
  return fmt::format("{}[{}]", element->name, absl::StrJoin(dimensions, ","));
}

absl::StatusOr<Literal> CreateArray(const ArrayType& type) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape shape, type.Stored());
  return Literal::Create(shape);
}

absl::StatusOr<Literal> RandomArray(const ArrayType& type, uint64_t seed) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape shape, type.Stored());
  XLA_DEV_ASSIGN_OR_RETURN(Literal array, RandomLiteral(shape, seed));
  const std::string_view name = type.element->name;
  if (!type.element->is_narrow()) return array;
  for (std::byte& byte : array.bytes()) {
    if (name.starts_with("f8")) byte |= std::byte{0x30};  // Normal in every format of 8 bits.
    if (name == "s2" || name == "u2") byte &= std::byte{1};
  }
  return array;
}

}  // namespace xla_dev::pjrt
