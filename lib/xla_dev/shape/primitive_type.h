#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace xla_dev {

enum class PrimitiveType : uint8_t {
  kPred,
  kS8,
  kS16,
  kS32,
  kS64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
};

constexpr int ByteWidth(PrimitiveType type) {
  using enum PrimitiveType;
  switch (type) {
    case kPred:
    case kS8:
    case kU8:
      return 1;
    case kS16:
    case kU16:
    case kF16:
    case kBF16:
      return 2;
    case kS32:
    case kU32:
    case kF32:
      return 4;
    default:
      return 8;
  }
}

constexpr bool IsFloat(PrimitiveType type) { return type >= PrimitiveType::kF16; }
constexpr bool IsInteger(PrimitiveType type) {
  return type != PrimitiveType::kPred && !IsFloat(type);
}
// For the integer types alone.
constexpr bool IsSigned(PrimitiveType type) { return IsInteger(type) && type < PrimitiveType::kU8; }
constexpr bool IsHalfFloat(PrimitiveType type) { return IsFloat(type) && ByteWidth(type) == 2; }

// As HLO text spells it: "f32".
std::string_view TypeName(PrimitiveType type);
std::optional<PrimitiveType> TypeNamed(std::string_view name);

}  // namespace xla_dev
