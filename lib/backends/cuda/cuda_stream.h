#pragma once

#include <absl/status/statusor.h>

#include "backends/cuda/context.h"
#include "backends/cuda/event_pool.h"
#include "stream_executor/stream.h"

namespace xla_dev::cuda {

absl::StatusOr<Stream::Ptr> CreateCudaStream(StreamExecutor& executor, Context& context,
                                             EventPool& events);

}  // namespace xla_dev::cuda
