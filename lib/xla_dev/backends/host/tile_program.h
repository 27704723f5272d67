#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "xla_dev/backends/host/tile_functions.h"
#include "xla_dev/base/thread_pool.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/compiler/schedule.h"

namespace xla_dev::host {

// A loop as calls of precompiled functions, each on one tile: a few rows, or a part of one, that
// stay in the first-level cache from one call to the next. It takes microseconds to make, and runs
// nearly as fast as generated code wherever memory sets the pace.
struct TileProgram {
  struct Instruction {
    enum class Kind : uint8_t {
      kLoad,
      kPosition,
      kImmediate,
      kSpread,  // Repeats each row's value along the row.
      kMap,
      kReduce,
      kStore,
    };

    Kind kind;
    bool per_row = false;                     // It has one element for each row of the tile.
    int width = 0;                            // Of those elements, in bytes.
    absl::InlinedVector<size_t, 3> operands;  // Earlier instructions.
    size_t room = 0;                          // Where in the scratch its value may go.
    MapFunction map = nullptr;
    ReduceFunction reduce = nullptr;
    Bits bits = 0;
    // A kMap that has one writes straight to memory, if the tile is contiguous there.
    std::optional<compiler::Access> access;
    bool past_cache = false;  // A kStore of more than a cache could keep.
  };

  Dimensions sizes;  // Of rank 2 at least. A tile spans the last two axes.
  int64_t tile_rows = 1;
  int64_t tile_columns = 1;
  std::vector<Instruction> instructions;
  size_t uniform = 0;  // So many at the start give the same value for every tile.
  size_t scratch_bytes = 0;

  // The loads and stores whose next tile follows in memory, if the loop is too large for a cache.
  std::vector<size_t> streamed;
  int64_t computing = 1;  // How many instructions of a tile map or reduce; 1 at least.
};

TileProgram MakeTileProgram(const compiler::Loop& loop);

// `buffers` has the addresses of the step's.
void RunTiles(const TileProgram& program, const uint64_t* buffers, ThreadPool* pool);

std::unique_ptr<Compiler> CreateHostCompiler(const StreamExecutor& executor);

}  // namespace xla_dev::host
