#include "xla_dev/backends/host/tile_program.h"

#include <algorithm>
#include <map>

#include "xla_dev/backends/host/progress.h"
#include "xla_dev/base/streaming_copy.h"
#include "xla_dev/base/units.h"

namespace xla_dev::host {
namespace {

using compiler::Level;
using compiler::Operation;
using Instruction = TileProgram::Instruction;
using Kind = Instruction::Kind;

constexpr int64_t kTileElements = 1024;

// Whether some access steps through memory from row to row, and not along one.
bool Transposes(const compiler::Loop& loop) {
  const auto across = [](const compiler::Access& access) {
    const Dimensions& strides = access.positions.strides;
    return strides.size() >= 2 && std::abs(strides.back()) > 1 &&
           std::abs(strides[strides.size() - 2]) == 1;
  };
  return std::ranges::any_of(loop.operations, across, &Operation::access) ||
         std::ranges::any_of(loop.stores, across, &compiler::Store::access);
}

class Translator {
 public:
  explicit Translator(const compiler::Loop& loop) : loop_(loop), values_(loop.operations.size()) {}

  TileProgram Translate() && {
    ChooseTile();
    for (size_t i = 0; i < values_.size(); ++i) {
      if (loop_.operations[i].level == Level::kUniform) Translate(i);
    }
    SpreadUniforms();
    program_.uniform = program_.instructions.size();
    for (size_t i = 0; i < values_.size(); ++i) {
      if (loop_.operations[i].level != Level::kUniform) Translate(i);
    }
    TranslateStores();
    AssignRoom();
    FindStreams();
    return std::move(program_);
  }

 private:
  void ChooseTile() {
    program_.sizes = loop_.sizes.size() == 1 ? Concat({1}, loop_.sizes) : loop_.sizes;
    const int64_t length = program_.sizes.back();
    // A squarer tile uses all of each cache line on both sides of a transpose.
    constexpr int64_t kTransposedColumns = 64;
    program_.tile_columns =
        loop_.reduces ? length
                      : std::min(length, Transposes(loop_) ? kTransposedColumns : kTileElements);
    program_.tile_rows =
        std::clamp<int64_t>(kTileElements / program_.tile_columns, 1, program_.sizes.rbegin()[1]);
  }

  void Translate(size_t number) {
    const Operation& operation = loop_.operations[number];
    Instruction instruction{.per_row = operation.level != Level::kElement,
                            .width = ByteWidth(operation.type),
                            .bits = operation.bits};
    for (const size_t operand : operation.operands) {
      instruction.operands.push_back(ValueOf(operand, WantsElements(operation)));
    }
    switch (operation.kind) {
      case Operation::Kind::kLoad:
      case Operation::Kind::kPosition:
        instruction.kind = operation.kind == Operation::Kind::kLoad ? Kind::kLoad : Kind::kPosition;
        instruction.access = InTwoAxes(operation.access);
        break;
      case Operation::Kind::kImmediate:
        instruction.kind = Kind::kImmediate;
        break;
      case Operation::Kind::kCompute:
        instruction.kind = Kind::kMap;
        instruction.map = FindMapFunction(
            operation.op, loop_.operations[operation.operands.back()].type, operation.type);
        break;
      case Operation::Kind::kReduce:
        instruction.kind = Kind::kReduce;
        instruction.reduce = FindReduceFunction(operation.op, operation.type);
    }
    values_[number] = Add(std::move(instruction));
  }

  static bool WantsElements(const Operation& operation) {
    return operation.level == Level::kElement || operation.kind == Operation::Kind::kReduce;
  }

  void SpreadUniforms() {
    for (const Operation& operation : loop_.operations) {
      for (const size_t operand : operation.operands) {
        if (loop_.operations[operand].level == Level::kUniform) {
          ValueOf(operand, WantsElements(operation));
        }
      }
    }
  }

  // A load may give the memory itself, which another store could overwrite. So stores come last,
  // take no load as it is, and only the last instruction before them writes straight to memory.
  void TranslateStores() {
    std::vector<Instruction> stores;
    for (const compiler::Store& store : loop_.stores) {
      const PrimitiveType type = loop_.operations[store.value].type;
      const bool per_row = store.level == Level::kRow;
      size_t value = ValueOf(store.value, !per_row);
      if (program_.instructions[value].kind == Kind::kLoad && loop_.stores.size() > 1) {
        value = Add({.kind = Kind::kMap,
                     .per_row = per_row,
                     .width = ByteWidth(type),
                     .operands = {value},
                     .map = FindMapFunction(compiler::ScalarOp::kBitCast, type, type)});
      }
      stores.push_back({.kind = Kind::kStore,
                        .per_row = per_row,
                        .width = ByteWidth(type),
                        .operands = {value},
                        .access = InTwoAxes(store.access)});
    }
    const size_t last = program_.instructions.size() - 1;
    for (const Instruction& store : stores) {
      if (store.operands[0] == last && last >= program_.uniform &&
          program_.instructions[last].kind == Kind::kMap) {
        program_.instructions[last].access = store.access;
      }
    }
    for (Instruction& store : stores) Add(std::move(store));
  }

  size_t ValueOf(size_t operation, bool for_each_element) {
    const size_t value = values_[operation];
    if (!for_each_element || !program_.instructions[value].per_row) return value;
    if (!spreads_.contains(value)) {
      spreads_[value] = Add({.kind = Kind::kSpread,
                             .width = program_.instructions[value].width,
                             .operands = {value}});
    }
    return spreads_[value];
  }

  compiler::Access InTwoAxes(compiler::Access access) const {
    if (loop_.sizes.size() == 1) access.positions.strides = Concat({0}, access.positions.strides);
    return access;
  }

  size_t Add(Instruction instruction) {
    program_.instructions.push_back(std::move(instruction));
    return program_.instructions.size() - 1;
  }

  // A value takes the room of one of its size that is no longer needed, its own operand's included.
  void AssignRoom() {
    std::vector<Instruction>& instructions = program_.instructions;
    std::vector<size_t> last_use(instructions.size());
    for (size_t i = 0; i < instructions.size(); ++i) {
      for (const size_t operand : instructions[i].operands) last_use[operand] = i;
    }
    std::map<std::pair<bool, int>, std::vector<size_t>> vacant;
    for (size_t i = 0; i < instructions.size() && instructions[i].kind != Kind::kStore; ++i) {
      for (const size_t operand : instructions[i].operands) {
        if (operand < program_.uniform || last_use[operand] != i) continue;
        last_use[operand] = 0;
        vacant[{instructions[operand].per_row, instructions[operand].width}].push_back(
            instructions[operand].room);
      }
      std::vector<size_t>& rooms = vacant[{instructions[i].per_row, instructions[i].width}];
      if (rooms.empty()) rooms.push_back(NewRoom(instructions[i]));
      instructions[i].room = rooms.back();
      rooms.pop_back();
    }
  }

  void FindStreams() {
    constexpr int64_t kFewestElements = 1 << 16;
    if (Product(program_.sizes) < kFewestElements) return;
    int64_t computing = 0;
    for (size_t i = program_.uniform; i < program_.instructions.size(); ++i) {
      const Instruction& instruction = program_.instructions[i];
      computing += instruction.kind == Kind::kMap || instruction.kind == Kind::kReduce ? 1 : 0;
      if (instruction.kind != Kind::kLoad && instruction.kind != Kind::kStore) continue;
      const auto strides = instruction.access->positions.strides.rbegin();
      const bool in_parts =
          program_.tile_rows == 1 && program_.tile_columns < program_.sizes.back();
      if (strides[0] == 1 && (in_parts || strides[1] == program_.tile_columns)) {
        if (instruction.kind == Kind::kStore && IsPastCache(instruction)) {
          program_.instructions[i].past_cache = true;
          Instruction& source = program_.instructions[instruction.operands[0]];
          if (source.kind == Kind::kMap) source.access.reset();
        } else {
          program_.streamed.push_back(i);
        }
      }
    }
    program_.computing = std::max<int64_t>(computing, 1);
  }

  bool IsPastCache(const Instruction& store) const {
    return !store.per_row &&
           static_cast<size_t>(Product(program_.sizes) * store.width) >= kStreamingBytes;
  }

  size_t NewRoom(const Instruction& instruction) {
    const int64_t bytes =
        program_.tile_rows * (instruction.per_row ? 1 : program_.tile_columns) * instruction.width;
    return std::exchange(program_.scratch_bytes,
                         program_.scratch_bytes + DivideRoundingUp(bytes, kCacheLine) * kCacheLine);
  }

  const compiler::Loop& loop_;
  TileProgram program_;
  std::vector<size_t> values_;  // For each operation, its instruction.
  std::map<size_t, size_t> spreads_;
};

}  // namespace

TileProgram MakeTileProgram(const compiler::Loop& loop) { return Translator(loop).Translate(); }

}  // namespace xla_dev::host
