#pragma once

#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/hlo/module.h"

// The .npy files of `xla-dev run`. NumPy has no bf16, so f32 stands for it in both directions.
namespace xla_dev::run {

// One file for each of the module's parameter arrays.
absl::StatusOr<std::vector<Literal>> ReadInputs(const HloModule& module,
                                                std::span<const std::string> paths);

// Makes the folder, and gives the paths of out0.npy and so on. Refuses a folder in which an earlier
// run's further outputs would be taken for this one's.
absl::StatusOr<std::vector<std::string>> PrepareOutputs(const std::string& folder, size_t count);

absl::Status WriteOutput(const std::string& path, const Literal& array);

}  // namespace xla_dev::run
