#pragma once

#include <string_view>

#include <absl/status/status.h>
#include <cuda.h>

namespace xla_dev::cuda {

// Names the call, the error and, where known, its remedy.
absl::Status ToStatus(CUresult result, std::string_view call);

// Whether the error repeats on all further work, until the process ends.
bool IsSticky(CUresult result);

}  // namespace xla_dev::cuda
