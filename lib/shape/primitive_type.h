#pragma once

#include <cstdint>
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

int ByteWidth(PrimitiveType type);

// As HLO text spells it: "f32".
std::string_view TypeName(PrimitiveType type);

}  // namespace xla_dev
