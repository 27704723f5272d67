#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev::cuda {

absl::StatusOr<std::unique_ptr<StreamExecutor>> CreateCudaExecutor(Platform& platform,
                                                                   const Driver& driver,
                                                                   int ordinal);

}  // namespace xla_dev::cuda
