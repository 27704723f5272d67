#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/hlo/module.h"
#include "xla_dev/shape/npy.h"

// The user's .npy files. NumPy has no bf16, so f32 stands for it.
namespace xla_dev {

struct WantedArray {
  Shape stored;
  NpyElement element;
  std::string type;       // For an error: "c64[2,3]",
  std::string_view role;  // and "input 2".
};
absl::StatusOr<Literal> ReadArrayFile(const std::string& path, const WantedArray& wanted);

// One file for each of the module's parameter arrays.
absl::StatusOr<std::vector<Literal>> ReadInputs(const HloModule& module,
                                                std::span<const std::string> paths);

absl::Status WriteArrayFile(const std::string& path, NpyArray array);

// With commas, and without the middle of a long list.
std::string ListBriefly(std::vector<std::string> items);

}  // namespace xla_dev
