#pragma once

#include <cstdint>

#include "backends/host/tile_program.h"
#include "base/thread_pool.h"

namespace xla_dev::host {

// `buffers` has the addresses of the step's.
void RunTiles(const TileProgram& program, const uint64_t* buffers, ThreadPool* pool);

}  // namespace xla_dev::host
