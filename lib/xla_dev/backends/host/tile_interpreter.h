#pragma once

#include <cstdint>

#include "xla_dev/backends/host/tile_program.h"
#include "xla_dev/base/thread_pool.h"

namespace xla_dev::host {

// `buffers` has the addresses of the step's.
void RunTiles(const TileProgram& program, const uint64_t* buffers, ThreadPool* pool);

}  // namespace xla_dev::host
