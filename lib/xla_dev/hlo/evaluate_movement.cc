#include <algorithm>
#include <vector>

#include "xla_dev/hlo/evaluate_ops.h"
#include "xla_dev/hlo/pad_window.h"

namespace xla_dev::hlo {
namespace {

using Operands = std::span<const ArrayRef>;

void Copy(const Dimensions& sizes, ArrayRef source, const Affine& from, ArrayRef target,
          const Affine& to) {
  ForEachIndex(sizes, from, to,
               [&](int64_t at, int64_t into) { target.Set(into, source.Get(at)); });
}

// Fills all of `result`.
void Fetch(ArrayRef source, const Affine& from, ArrayRef result) {
  Copy(result.sizes(), source, from, result, result.positions());
}

Affine StartingAt(Affine positions, const Dimensions& starts) {
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    positions.offset += starts[axis] * positions.strides[axis];
  }
  return positions;
}

// A window that would stick out of its array is moved back in.
int64_t ClampedStart(ArrayRef indices, int64_t position, int64_t last) {
  const Bits bits = indices.Get(position);
  if (IsSigned(indices.type()) && SignExtend(indices.type(), bits) < 0) return 0;
  return static_cast<int64_t>(std::min<Bits>(bits, last));
}

Affine DynamicWindow(ArrayRef array, const Dimensions& window, Operands starts) {
  Dimensions clamped;
  for (size_t axis = 0; axis < window.size(); ++axis) {
    clamped.push_back(ClampedStart(starts[axis], 0, array.sizes()[axis] - window[axis]));
  }
  return StartingAt(array.positions(), clamped);
}

// The same bytes in storage, which is where layouts matter.
void Bitcast(ArrayRef operand, ArrayRef result) {
  std::vector<std::byte> storage(operand.shape->byte_size());
  Copy(operand.sizes(), operand, operand.positions(), {operand.shape, storage.data()},
       Positions(*operand.shape));
  Fetch({result.shape, storage.data()}, Positions(*result.shape), result);
}

void Concatenate(int64_t axis, Operands parts, ArrayRef result) {
  Affine to = result.positions();
  for (const ArrayRef part : parts) {
    Copy(part.sizes(), part, part.positions(), result, to);
    to.offset += part.sizes()[axis] * to.strides[axis];
  }
}

void Gather(const HloAttributes& attributes, ArrayRef operand, ArrayRef indices, ArrayRef result) {
  const GatherDimensions& axes = attributes.gather;
  Dimensions index_sizes = indices.sizes();
  if (axes.index_vector == std::ssize(index_sizes)) index_sizes.push_back(1);
  // Vectors of no entries still need positions that tell them apart.
  index_sizes[axes.index_vector] = std::max<int64_t>(index_sizes[axes.index_vector], 1);
  const Affine index_positions = RowMajorPositions(index_sizes);
  const Dimensions batch = OtherAxes(index_sizes.size(), {axes.index_vector});

  const Affine source = operand.positions();
  const Dimensions kept =
      OtherAxes(source.strides.size(), Concat(axes.collapsed, axes.operand_batching));
  const Dimensions window = Pick(attributes.slice_sizes, kept);
  Affine from = Along(source, kept);
  Affine to = Along(result.positions(), axes.offset);

  const auto copy_window = [&](int64_t index_vector, int64_t target) {
    from.offset = 0;
    for (int64_t i = 0; i < std::ssize(axes.start_index_map); ++i) {
      const int64_t axis = axes.start_index_map[i];
      from.offset +=
          source.strides[axis] *
          ClampedStart(indices, index_vector + i * index_positions.strides[axes.index_vector],
                       operand.sizes()[axis] - attributes.slice_sizes[axis]);
    }
    for (size_t i = 0; i < axes.operand_batching.size(); ++i) {
      const int64_t axis = axes.indices_batching[i];
      from.offset += source.strides[axes.operand_batching[i]] *
                     (index_vector / index_positions.strides[axis] % index_sizes[axis]);
    }
    to.offset = target;
    Copy(window, operand, from, result, to);
  };

  ForEachIndex(Pick(index_sizes, batch), Along(index_positions, batch),
               Along(result.positions(), OtherAxes(result.sizes().size(), axes.offset)),
               copy_window);
}

// For the opcodes whose result is a view of their one operand.
Affine ViewOf(const HloInstruction& instruction, ArrayRef operand) {
  const HloAttributes& attributes = instruction.attributes();
  const Dimensions& axes = attributes.dimensions;
  Affine view = operand.positions();
  switch (instruction.opcode) {
    case HloOpcode::kBroadcast: {
      Dimensions strides(instruction.shape.rank());
      for (size_t i = 0; i < axes.size(); ++i) strides[axes[i]] = view.strides[i];
      return {0, strides};
    }
    case HloOpcode::kReverse:
      for (const int64_t axis : axes) {
        view.offset += (operand.sizes()[axis] - 1) * view.strides[axis];
        view.strides[axis] *= -1;
      }
      return view;
    case HloOpcode::kSlice:
      for (size_t axis = 0; axis < attributes.slice.size(); ++axis) {
        view.offset += attributes.slice[axis].start * view.strides[axis];
        view.strides[axis] *= std::min(attributes.slice[axis].stride, operand.sizes()[axis]);
      }
      return view;
    default:
      return Along(view, axes);  // A transpose.
  }
}

}  // namespace

void EvaluatePad(const std::vector<Padding>& padding, ArrayRef operand, ArrayRef filler,
                 ArrayRef result) {
  Fetch(filler, {0, Dimensions(result.sizes().size())}, result);
  const Padded padded = ApplyPadding(operand.sizes(), padding);
  Copy(padded.kept_sizes, operand, StartingAt(operand.positions(), padded.kept_starts), result,
       padded.kept_positions);
}

void EvaluateMovement(const HloInstruction& instruction, Operands operands, ArrayRef result) {
  const ArrayRef first = operands.front();
  switch (instruction.opcode) {
    case HloOpcode::kBitcast:
      return Bitcast(first, result);
    case HloOpcode::kConcatenate:
      return Concatenate(instruction.attributes().dimensions[0], operands, result);
    case HloOpcode::kDynamicSlice:
      return Fetch(first, DynamicWindow(first, result.sizes(), operands.subspan(1)), result);
    case HloOpcode::kDynamicUpdateSlice: {
      const ArrayRef update = operands[1];
      if (result.data != first.data) std::copy_n(first.data, first.shape->byte_size(), result.data);
      return Copy(update.sizes(), update, update.positions(), result,
                  DynamicWindow(result, update.sizes(), operands.subspan(2)));
    }
    case HloOpcode::kGather:
      return Gather(instruction.attributes(), first, operands[1], result);
    case HloOpcode::kPad:
      return EvaluatePad(instruction.attributes().padding, first, operands[1], result);
    default:
      return Fetch(first, ViewOf(instruction, first), result);
  }
}

}  // namespace xla_dev::hlo
