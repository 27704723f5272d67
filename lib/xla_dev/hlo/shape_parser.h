#pragma once

#include <functional>
#include <string_view>

#include <absl/status/statusor.h>

#include "xla_dev/hlo/scanner.h"
#include "xla_dev/shape/literal.h"

namespace xla_dev::hlo {

// Told of an element type, or a dynamic size, that XLA has and this reader lacks. Reading goes on
// with a stand-in, so that the caller can name all that is unsupported at once.
using OnUnsupported = absl::FunctionRef<void(std::string_view what, size_t offset)>;

// "f32[2,3]{1,0}" or "(s32[], pred[4])". Tiles and memory spaces in a layout are dropped.
absl::StatusOr<Shape> ParseShape(Scanner& scanner, OnUnsupported on_unsupported);

// What stands between a constant's parentheses. The result is row-major.
absl::StatusOr<Literal> ParseConstant(Scanner& scanner, const Shape& shape);

}  // namespace xla_dev::hlo
