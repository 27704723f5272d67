#pragma once

#include <memory>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/backends/cuda/event_pool.h"
#include "xla_dev/stream_executor/stream.h"
#include "xla_dev/stream_executor/stream_executor.h"
#include "xla_dev/stream_executor/tensor_cores.h"

namespace xla_dev::cuda {

absl::StatusOr<std::unique_ptr<StreamExecutor>> CreateCudaExecutor(Platform& platform,
                                                                   const Driver& driver,
                                                                   int ordinal);

absl::StatusOr<Stream::Ptr> CreateCudaStream(StreamExecutor& executor, Context& context,
                                             EventPool& events);

// `kernel` stands in where cuBLAS is missing.
absl::StatusOr<std::unique_ptr<TensorCores>> CreateCudaTensorCores(StreamExecutor& executor,
                                                                   Context& context,
                                                                   const Kernel& kernel);

}  // namespace xla_dev::cuda
