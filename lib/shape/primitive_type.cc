#include "shape/primitive_type.h"

#include <array>

namespace xla_dev {
namespace {

struct TypeFacts {
  std::string_view name;
  int width;
};

// In the order of the enumeration.
constexpr auto kTypes = std::to_array<TypeFacts>({{"pred", 1},
                                                  {"s8", 1},
                                                  {"s16", 2},
                                                  {"s32", 4},
                                                  {"s64", 8},
                                                  {"u8", 1},
                                                  {"u16", 2},
                                                  {"u32", 4},
                                                  {"u64", 8},
                                                  {"f16", 2},
                                                  {"bf16", 2},
                                                  {"f32", 4},
                                                  {"f64", 8}});

}  // namespace

int ByteWidth(PrimitiveType type) { return kTypes[static_cast<size_t>(type)].width; }

std::string_view TypeName(PrimitiveType type) { return kTypes[static_cast<size_t>(type)].name; }

}  // namespace xla_dev
