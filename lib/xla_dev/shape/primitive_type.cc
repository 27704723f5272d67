#include "xla_dev/shape/primitive_type.h"

#include <algorithm>
#include <array>

namespace xla_dev {
namespace {

// In the order of the enumeration.
constexpr auto kNames = std::to_array<std::string_view>(
    {"pred", "s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"});

}  // namespace

std::string_view TypeName(PrimitiveType type) { return kNames[static_cast<size_t>(type)]; }

std::optional<PrimitiveType> TypeNamed(std::string_view name) {
  const auto* const found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<PrimitiveType>(found - kNames.begin());
}

}  // namespace xla_dev
