#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/hlo/module.h"

namespace xla_dev {

// One .npy file for each of the module's parameter arrays. NumPy has no bf16, so f32 stands for it.
absl::StatusOr<std::vector<Literal>> ReadInputs(const HloModule& module,
                                                std::span<const std::string> paths);

absl::StatusOr<Literal> ConvertFloats(const Literal& array, PrimitiveType to);

}  // namespace xla_dev
