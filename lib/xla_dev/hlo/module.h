#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "xla_dev/hlo/opcode.h"
#include "xla_dev/shape/literal.h"

namespace xla_dev {

struct HloComputation;

enum class Comparison : uint8_t { kEq, kNe, kLt, kLe, kGt, kGe };

struct SliceRange {
  int64_t start = 0;
  int64_t limit = 0;
  int64_t stride = 1;
};

struct Padding {
  int64_t low = 0;  // Negative padding cuts elements off.
  int64_t high = 0;
  int64_t interior = 0;
};

// Along one axis of the padded operand.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;    // From one window to the next.
  int64_t dilation = 1;  // From one of its elements to the next.
};

struct DotDimensions {
  Dimensions lhs_batch, lhs_contracting, rhs_batch, rhs_contracting;
};

struct GatherDimensions {
  Dimensions offset, collapsed, start_index_map, operand_batching, indices_batching;
  int64_t index_vector = 0;
};

// What follows an instruction's operands. Each opcode has a few of these.
struct HloAttributes {
  // A parameter's number, a tuple's index or an iota's dimension.
  int64_t number = 0;
  Dimensions dimensions;
  Dimensions slice_sizes;
  Comparison direction = Comparison::kEq;
  bool total_order = false;  // Floats compare by sign and magnitude, NaNs included.
  std::vector<SliceRange> slice;
  std::vector<Padding> padding;
  std::vector<WindowAxis> window;  // With as many entries in `padding`.
  DotDimensions dot;
  bool full_precision = false;  // A dot asks for more than TF32 gives.
  GatherDimensions gather;
  // A loop's condition and body, the branches of a conditional (true before false), or the one that
  // is applied.
  std::vector<const HloComputation*> called;
  std::optional<Literal> constant;  // Row-major.
};

struct HloInstruction {
  HloOpcode opcode = HloOpcode::kParameter;
  Shape shape;
  std::vector<const HloInstruction*> operands;
  size_t position = 0;                                  // In its computation.
  std::unique_ptr<const HloAttributes> own_attributes;  // Null for most, which have none.

  const HloAttributes& attributes() const;
  const Shape& operand_shape(size_t index) const { return operands[index]->shape; }
  const HloComputation& called(size_t index = 0) const { return *attributes().called[index]; }
};

struct HloComputation {
  std::string name;
  std::deque<HloInstruction> instructions;  // Each after its operands.
  std::vector<const HloInstruction*> parameters;
  const HloInstruction* root = nullptr;
  int call_depth = 1;

  // The opcode, if all it does is combine its two parameters with a commutative and associative
  // one.
  std::optional<HloOpcode> AsSimpleReducer() const;

  // For each instruction, the position of the last one that needs its value: past the end for the
  // root, and kNeverUsed for those that the root does not depend on.
  static constexpr size_t kNeverUsed = 0;
  std::vector<size_t> LastUses() const;
};

// A parameter that the caller gives up, as a training step does its weights. Numbers are positions
// in ParameterArrays and ResultArrays.
struct Donation {
  size_t parameter = 0;
  std::optional<size_t> result;  // That takes its place, if the module says which.
};

// A program whose shapes have been verified.
struct HloModule {
  std::string name;
  std::deque<HloComputation> computations;  // Each after those that it calls.
  const HloComputation* entry = nullptr;
  std::vector<Donation> donations;

  // To whoever runs it, a module is a function from arrays to arrays: tuples are flattened, and
  // every array is row-major.
  std::vector<Shape> ParameterArrays() const;
  std::vector<Shape> ResultArrays() const { return entry->root->shape.Leaves(); }
};

}  // namespace xla_dev
