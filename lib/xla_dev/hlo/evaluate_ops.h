#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "xla_dev/hlo/module.h"
#include "xla_dev/hlo/pad_window.h"
#include "xla_dev/shape/affine.h"
#include "xla_dev/shape/element.h"

// The evaluator's operations, each kind of which has an evaluate_*.cc.
namespace xla_dev::hlo {

// An array as the evaluator sees it: row-major, whatever layout its shape names.
struct ArrayRef {
  const Shape* shape;
  std::byte* data;

  PrimitiveType type() const { return shape->element_type(); }
  const Dimensions& sizes() const { return shape->dimensions(); }
  int64_t count() const { return shape->element_count(); }
  Affine positions() const { return RowMajorPositions(sizes()); }

  Bits Get(int64_t position) const { return LoadElement(data, ByteWidth(type()), position); }
  void Set(int64_t position, Bits bits) const {
    StoreElement(data, ByteWidth(type()), position, bits);
  }
};

// The positions along some axes only.
inline Affine Along(const Affine& positions, const Dimensions& axes) {
  return {positions.offset, Pick(positions.strides, axes)};
}

// Calls `visit` with the values of `a` and `b` at each index within `sizes`, in row-major order.
template <typename Visit>
void ForEachIndex(const Dimensions& sizes, const Affine& a, const Affine& b, const Visit& visit) {
  Dimensions index(sizes.size());
  int64_t at_a = a.offset;
  int64_t at_b = b.offset;
  for (int64_t left = Product(sizes); left > 0; --left) {
    visit(at_a, at_b);
    for (size_t axis = sizes.size(); axis-- > 0;) {
      const bool carries = ++index[axis] == sizes[axis];
      const int64_t steps = carries ? 1 - sizes[axis] : 1;
      at_a += steps * a.strides[axis];
      at_b += steps * b.strides[axis];
      if (!carries) break;
      index[axis] = 0;
    }
  }
}

// One element of an elementwise instruction. Floats are computed as doubles and rounded once. This
// shares no arithmetic with the compilers, whose reference it is.
Bits EvaluateElement(const HloInstruction& instruction, const std::array<Bits, 3>& operands);

Bits ConvertElement(PrimitiveType from, PrimitiveType to, Bits bits);

// For the opcodes that only move elements: broadcast, concatenate, gather, pad and their like.
void EvaluateMovement(const HloInstruction& instruction, std::span<const ArrayRef> operands,
                      ArrayRef result);

void EvaluatePad(const std::vector<Padding>& padding, ArrayRef operand, ArrayRef filler,
                 ArrayRef result);

// Sums floats as doubles, and rounds once. Stops at the first error of `may_go_on`.
absl::Status EvaluateDot(const DotDimensions& axes, ArrayRef lhs, ArrayRef rhs, ArrayRef result,
                         absl::FunctionRef<absl::Status()> may_go_on);

// What that needs beside its operands and result.
int64_t DotScratchBytes(ArrayRef lhs, ArrayRef rhs);

// Calls the reducer on `scalars`, the totals and then the next elements, and updates the totals.
using CallReducer = absl::FunctionRef<absl::Status(std::span<Bits> scalars)>;

// Folds each window from its first element to its last. `operands` are the arrays and then their
// start values. Stops at the first error of `call` or `may_go_on`.
absl::Status EvaluateReduce(const Windows& windows, const HloComputation& reducer,
                            std::span<const ArrayRef> operands, std::span<const ArrayRef> results,
                            CallReducer call, absl::FunctionRef<absl::Status()> may_go_on);

}  // namespace xla_dev::hlo
