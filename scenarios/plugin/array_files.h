#pragma once

#include <string>

#include "pjrt/array.h"

// .npy files of XLA's types. NumPy has no bf16, so f32 stands for it, and a narrower type is one
// byte.
namespace xla_dev::plugin {

// Row-major. `role` is for an error: "input 2".
absl::StatusOr<Literal> ReadArray(const std::string& path, const pjrt::ArrayType& type,
                                  std::string_view role);

absl::Status WriteArray(const std::string& path, const pjrt::ArrayType& type, const Literal& array);

}  // namespace xla_dev::plugin
