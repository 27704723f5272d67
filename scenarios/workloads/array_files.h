#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "pjrt/array.h"
#include "xla_dev/hlo/module.h"

// The user's .npy files. NumPy has no bf16, so f32 stands for it, and a narrower type is one byte.
namespace xla_dev {

pjrt::ArrayType ArrayTypeOf(const Shape& array);

// Gives a row-major array. `role` names the array in an error: "input 2".
absl::StatusOr<Literal> ReadArrayFile(const std::string& path, const pjrt::ArrayType& type,
                                      std::string_view role);

// Reads one file for each of the module's parameter arrays.
absl::StatusOr<std::vector<Literal>> ReadInputs(const HloModule& module,
                                                std::span<const std::string> paths);

absl::Status WriteArrayFile(const std::string& path, const pjrt::ArrayType& type, Literal array);

// Joins the items with commas, and leaves out the middle of a long list.
std::string ListBriefly(std::vector<std::string> items);

}  // namespace xla_dev
