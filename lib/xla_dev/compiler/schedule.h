#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "xla_dev/compiler/compile_options.h"
#include "xla_dev/compiler/scalar_op.h"
#include "xla_dev/shape/affine.h"

namespace xla_dev::compiler {

// What a back end is given to turn into code. It holds numbers alone: no text of the module.

struct Buffer {
  enum class Kind : uint8_t { kParameter, kResult, kConstant, kScratch };

  Kind kind;
  // Which parameter or result; or where it starts, in bytes, among the constants or the scratch.
  size_t place;
  size_t bytes;
  bool written = false;
};

struct Access {
  size_t buffer = 0;  // Among the step's.
  Affine positions;   // In elements, for an index of the step.
};

// What a value changes with. A row is the last axis of a loop.
enum class Level : uint8_t { kUniform, kRow, kElement };

struct Operation {
  enum class Kind : uint8_t {
    kLoad,       // From `access`.
    kPosition,   // The position that `access` gives.
    kImmediate,  // `bits`.
    kCompute,    // `op` of the operands.
    kReduce,     // `op` of the operand's whole row. `bits` is its identity.
  };

  Kind kind;
  PrimitiveType type;
  Level level = Level::kUniform;
  ScalarOp op = ScalarOp::kBitCast;
  absl::InlinedVector<size_t, 3> operands;  // Earlier operations.
  Access access;
  Bits bits = 0;
};

struct Store {
  size_t value;
  Access access;
  Level level;  // kRow, in a loop that reduces, is once for each row.
};

// Runs the operations, and then the stores, for every index within `sizes`, in any order. A store
// may overwrite what a load at the same index has read.
struct Loop {
  Dimensions sizes;      // Of rank 1 at least, and not empty.
  bool reduces = false;  // Then a row has kLongestRow elements at most.
  std::vector<Operation> operations;
  std::vector<Store> stores;
};

// `lhs` is indexed [batch, m, k] and `rhs` [batch, k, n]. The result is row-major, [batch, m, n].
struct MatMul {
  PrimitiveType operand_type;  // The result's, or f16 or bf16 for a result of f32.
  PrimitiveType result_type;   // f32 or f64.
  int64_t batch, m, n, k;
  Access lhs, rhs;
  size_t result;             // Among the step's buffers.
  bool allows_tf32 = false;  // Its operands of f32 may be rounded to 11 bits, as XLA does on a GPU.
};

struct Step {
  std::variant<Loop, MatMul> work;
  std::vector<Buffer> buffers;

  // Steps may run in order on one stream, or on one stream for each lane with these waits.
  size_t lane = 0;
  std::vector<size_t> waits_for;
  bool is_awaited = false;
};

// For a trace: "dot 64×128×10", or "multiply, add, tanh 64×10".
std::string NameOf(const Step& step);

struct Schedule {
  std::vector<Step> steps;
  std::vector<std::byte> constants;
  size_t scratch_bytes = 0;
  size_t lanes = 1;
  std::vector<Alias> aliases;  // Those that were granted.
};

// What one run does, after dead and repeated work has been removed.
struct Work {
  // The parts of the parameters that are read, and the results, each byte counted once.
  int64_t bytes = 0;
  // Two for each multiply-add of a matrix product, and one for each other operation on floats,
  // exp and tanh included. Moving, comparing and converting count nothing.
  double flops = 0;
};

Work CountWork(const Schedule& schedule);

}  // namespace xla_dev::compiler
