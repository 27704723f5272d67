#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/backends/cuda/context.h"
#include "xla_dev/backends/cuda/event_pool.h"
#include "xla_dev/stream_executor/stream.h"

namespace xla_dev::cuda {

absl::StatusOr<Stream::Ptr> CreateCudaStream(StreamExecutor& executor, Context& context,
                                             EventPool& events);

}  // namespace xla_dev::cuda
