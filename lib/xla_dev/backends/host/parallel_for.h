#pragma once

#include <cstdint>

#include <absl/functional/function_ref.h>

#include "xla_dev/base/thread_pool.h"

namespace xla_dev::host {

// Runs every task below `count` once, and returns when all are done. The caller works too, so a
// busy pool, or a null one, only makes it slower.
void ParallelFor(ThreadPool* pool, int64_t count, absl::FunctionRef<void(int64_t)> task);

}  // namespace xla_dev::host
