#pragma once

#include <absl/status/statusor.h>

#include "xla_dev/stream_executor/stream.h"

namespace xla_dev {

// A stream that is a thread. `may_spin` is false where there is only one core to run on.
absl::StatusOr<Stream::Ptr> CreateHostStream(StreamExecutor& executor, bool may_spin);

}  // namespace xla_dev
