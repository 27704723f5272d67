#include <algorithm>
#include <array>
#include <vector>

#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/backends/host/parallel_for.h"
#include "xla_dev/backends/host/progress.h"
#include "xla_dev/backends/host/tile_functions.h"
#include "xla_dev/backends/host/tile_program.h"
#include "xla_dev/base/streaming_copy.h"
#include "xla_dev/base/units.h"

namespace xla_dev::host {
namespace {

using Instruction = TileProgram::Instruction;
using Kind = Instruction::Kind;

// The calling thread's, until it asks again.
std::byte* Scratch(size_t bytes) {
  struct alignas(kCacheLine) Line {
    std::array<std::byte, kCacheLine> bytes;
  };
  thread_local std::vector<Line> lines;
  if (lines.size() * sizeof(Line) < bytes) lines.resize(bytes / sizeof(Line));
  return reinterpret_cast<std::byte*>(lines.data());
}

bool IsContiguous(Patch patch, Extent extent) {
  return (extent.columns == 1 || patch.column_stride == 1) &&
         (extent.rows == 1 || patch.row_stride == extent.columns);
}

// One thread's way through a range of tiles, which are numbered in row-major order.
class Interpreter {
 public:
  Interpreter(const TileProgram& program, const uint64_t* buffers)
      : program_(program),
        buffers_(buffers),
        scratch_(Scratch(program.scratch_bytes)),
        row_axis_(program.sizes.size() - 2),
        values_(program.instructions.size()),
        corner_(program.sizes.size()) {}

  void Run(int64_t first, int64_t count) {
    tile_ = {program_.tile_rows, program_.tile_columns};
    for (size_t i = 0; i < program_.uniform; ++i) Execute(i);
    for (size_t axis = corner_.size(); first > 0 && axis-- > 0;) {
      const int64_t tiles = DivideRoundingUp(program_.sizes[axis], Step(axis));
      corner_[axis] = first % tiles * Step(axis);
      first /= tiles;
    }
    for (; count > 0; --count) {
      tile_ = {std::min(program_.tile_rows, program_.sizes[row_axis_] - corner_[row_axis_]),
               std::min(program_.tile_columns, program_.sizes.back() - corner_.back())};
      if (count > 1) PlanPrefetch();
      for (size_t i = program_.uniform; i < values_.size(); ++i) Execute(i);
      MoveToNextTile();
    }
    FinishStreamingCopies();
  }

 private:
  int64_t Step(size_t axis) const {
    return axis < row_axis_ ? 1 : axis == row_axis_ ? program_.tile_rows : program_.tile_columns;
  }

  void MoveToNextTile() {
    for (size_t axis = corner_.size(); axis-- > 0;) {
      corner_[axis] += Step(axis);
      if (corner_[axis] < program_.sizes[axis]) return;
      corner_[axis] = 0;
    }
  }

  // While a tile is computed in the cache, the processor sees no reason to fetch the next. So each
  // instruction asks for a share of what follows this tile in the arrays that are streamed.
  void PlanPrefetch() {
    ahead_.clear();
    for (const size_t number : program_.streamed) {
      const Instruction& instruction = program_.instructions[number];
      const int64_t bytes = tile_.rows * tile_.columns * instruction.width;
      ahead_.push_back({reinterpret_cast<uintptr_t>(MemoryOf(instruction).data) + bytes,
                        DivideRoundingUp(bytes, int64_t{kCacheLine} * program_.computing)});
    }
    shares_left_ = program_.computing;
  }

  void Prefetch() {
    if (shares_left_ == 0) return;
    --shares_left_;
    for (auto& [address, lines] : ahead_) {
      for (int64_t i = 0; i < lines; ++i, address += kCacheLine) {
        __builtin_prefetch(HostPointer<void>(address), 0, 2);
      }
    }
  }

  void Execute(size_t number) {
    const Instruction& instruction = program_.instructions[number];
    const Extent extent = {tile_.rows, instruction.per_row ? 1 : tile_.columns};
    const int width = instruction.width;
    Patch own = {scratch_ + instruction.room, extent.columns, 1};
    std::array<const void*, 3> operands{};
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      operands[i] = values_[instruction.operands[i]];
    }

    switch (instruction.kind) {
      case Kind::kLoad:
        if (const Patch memory = MemoryOf(instruction); IsContiguous(memory, extent)) {
          own = memory;
        } else {
          MoveTile(memory, own, extent, width);
        }
        break;
      case Kind::kPosition:
        WritePositions(instruction, own.data, extent);
        break;
      case Kind::kImmediate:
        for (int64_t row = 0; row < extent.rows; ++row) {
          StoreElement(own.data, width, row, instruction.bits);
        }
        break;
      case Kind::kSpread:
        MoveTile({values_[instruction.operands[0]], 1, 0}, own, extent, width);
        break;
      case Kind::kMap:
        Prefetch();
        if (instruction.access) {
          const Patch memory = MemoryOf(instruction);
          if (IsContiguous(memory, extent)) own = memory;
        }
        instruction.map(own.data, operands.data(), extent.rows * extent.columns);
        break;
      case Kind::kReduce:
        Prefetch();
        instruction.reduce(own.data, operands[0], tile_.rows, tile_.columns);
        break;
      case Kind::kStore:
        own.data = values_[instruction.operands[0]];
        if (const Patch memory = MemoryOf(instruction);
            instruction.past_cache && IsContiguous(memory, extent)) {
          StreamingCopy(memory.data, own.data, extent.rows * extent.columns * width);
        } else if (memory.data != own.data) {
          MoveTile(own, memory, extent, width);
        }
    }
    values_[number] = own.data;
  }

  int64_t CornerOf(const Affine& positions) const {
    int64_t position = positions.offset;
    for (size_t axis = 0; axis < corner_.size(); ++axis) {
      position += corner_[axis] * positions.strides[axis];
    }
    return position;
  }

  Patch MemoryOf(const Instruction& instruction) const {
    const auto& [buffer, positions] = *instruction.access;
    return {HostPointer<std::byte>(buffers_[buffer]) + CornerOf(positions) * instruction.width,
            positions.strides[row_axis_], positions.strides.back()};
  }

  void WritePositions(const Instruction& instruction, std::byte* to, Extent extent) const {
    const Affine& positions = instruction.access->positions;
    const int64_t step = positions.strides.back();
    for (int64_t row = 0; row < extent.rows; ++row) {
      const int64_t start = CornerOf(positions) + row * positions.strides[row_axis_];
      for (int64_t i = 0; i < extent.columns; ++i) {
        StoreElement(to, instruction.width, row * extent.columns + i, start + i * step);
      }
    }
  }

  const TileProgram& program_;
  const uint64_t* const buffers_;
  std::byte* const scratch_;
  const size_t row_axis_;
  absl::InlinedVector<std::byte*, 32> values_;  // Where each instruction left its tile.
  Dimensions corner_;                           // The index of the tile's first element.
  Extent tile_{};
  struct Ahead {
    uint64_t address;
    int64_t lines_per_share;
  };
  absl::InlinedVector<Ahead, 8> ahead_;
  int64_t shares_left_ = 0;
};

}  // namespace

void RunTiles(const TileProgram& program, const uint64_t* buffers, ThreadPool* pool) {
  const Dimensions& sizes = program.sizes;
  int64_t tiles = DivideRoundingUp(sizes.rbegin()[1], program.tile_rows) *
                  DivideRoundingUp(sizes.back(), program.tile_columns);
  for (size_t axis = 0; axis + 2 < sizes.size(); ++axis) tiles *= sizes[axis];
  if (tiles == 1) return Interpreter(program, buffers).Run(0, 1);

  // Some tens of microseconds: less would not pay for waking a thread.
  constexpr int64_t kWorkPerTask = 1 << 19;
  const int64_t per_task = DivideRoundingUp(
      kWorkPerTask, program.tile_rows * program.tile_columns * std::ssize(program.instructions));
  ParallelFor(pool, DivideRoundingUp(tiles, per_task), [&](int64_t task) {
    Interpreter(program, buffers).Run(task * per_task, std::min(per_task, tiles - task * per_task));
  });
}

}  // namespace xla_dev::host
