#pragma once

#include <cstdint>

#include "xla_dev/base/thread_pool.h"
#include "xla_dev/compiler/schedule.h"

namespace xla_dev::host {

// `buffers` has the addresses of the step's.
void RunMatMul(const compiler::MatMul& matmul, const uint64_t* buffers, ThreadPool* pool);

}  // namespace xla_dev::host
