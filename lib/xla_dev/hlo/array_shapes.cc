#include <algorithm>

#include <absl/strings/str_join.h>

#include "xla_dev/base/status.h"
#include "xla_dev/hlo/limits.h"
#include "xla_dev/hlo/verifier.h"
#include "xla_dev/shape/affine.h"

namespace xla_dev::hlo {
namespace {

using enum HloOpcode;
using ShapeOr = absl::StatusOr<Shape>;

std::string Braced(const Dimensions& list) { return "{" + absl::StrJoin(list, ",") + "}"; }

absl::Status CheckCount(std::string_view what, size_t count, size_t wanted) {
  if (count == wanted) return absl::OkStatus();
  return InvalidArgument("{} must have {} entries, not {}", what, wanted, count);
}

absl::Status CheckWindow(const Dimensions& window, const Shape& operand) {
  XLA_DEV_RETURN_IF_ERROR(CheckCount("the slice's sizes", window.size(), operand.rank()));
  for (size_t axis = 0; axis < window.size(); ++axis) {
    if (window[axis] >= 0 && window[axis] <= operand.dimensions()[axis]) continue;
    return InvalidArgument("a slice of {} does not fit {}", Braced(window), Brief(operand));
  }
  return absl::OkStatus();
}

ShapeOr InferElementwise(const HloInstruction& instruction) {
  const HloOpcode opcode = instruction.opcode;
  const Shape& model = instruction.operand_shape(opcode == kSelect || opcode == kClamp ? 1 : 0);
  const PrimitiveType type = model.element_type();
  if (!TakesType(opcode, type)) return InvalidArgument("it is not defined for {}", TypeName(type));
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    const bool chooses = opcode == kSelect && i == 0;
    const bool scalar = (chooses || opcode == kClamp) && instruction.operand_shape(i).rank() == 0;
    XLA_DEV_RETURN_IF_ERROR(CheckOperand(instruction, i, chooses ? PrimitiveType::kPred : type,
                                         scalar ? Dimensions() : model.dimensions()));
  }
  const bool tests = opcode == kCompare || opcode == kIsFinite;
  return Shape::Array(tests                ? PrimitiveType::kPred
                      : opcode == kConvert ? instruction.shape.element_type()
                                           : type,
                      model.dimensions());
}

ShapeOr InferBitcastConvert(const Shape& operand, PrimitiveType to) {
  const int from_width = ByteWidth(operand.element_type());
  Dimensions sizes = operand.dimensions();
  if (from_width > ByteWidth(to)) sizes.push_back(from_width / ByteWidth(to));
  if (from_width < ByteWidth(to)) {
    const int parts = ByteWidth(to) / from_width;
    if (sizes.empty() || sizes.back() != parts) {
      return InvalidArgument("the last dimension of {} must be {}", Brief(operand), parts);
    }
    sizes.pop_back();
  }
  return Shape::Array(to, sizes);
}

ShapeOr InferBroadcast(const HloInstruction& broadcast) {
  const Dimensions& axes = broadcast.attributes().dimensions;
  const Dimensions& sizes = broadcast.shape.dimensions();
  const PrimitiveType type = broadcast.operand_shape(0).element_type();
  XLA_DEV_RETURN_IF_ERROR(CheckAxes("dimensions", axes, sizes.size()));
  XLA_DEV_RETURN_IF_ERROR(CheckOperand(broadcast, 0, type, Pick(sizes, axes)));
  return Shape::Array(type, sizes);
}

ShapeOr InferConcatenate(const HloInstruction& concatenate) {
  const Shape& first = concatenate.operand_shape(0);
  const Dimensions& axes = concatenate.attributes().dimensions;
  XLA_DEV_RETURN_IF_ERROR(CheckCount("dimensions", axes.size(), 1));
  XLA_DEV_RETURN_IF_ERROR(CheckAxes("dimensions", axes, first.rank()));
  Dimensions sizes = first.dimensions();
  int64_t total = 0;
  for (size_t i = 0; i < concatenate.operands.size(); ++i) {
    const Shape& part = concatenate.operand_shape(i);
    if (part.rank() == first.rank()) sizes[axes[0]] = part.dimensions()[axes[0]];
    XLA_DEV_RETURN_IF_ERROR(CheckOperand(concatenate, i, first.element_type(), sizes));
    total += sizes[axes[0]];
    if (total > kLargestArray) return InvalidArgument("its result is too large");
  }
  sizes[axes[0]] = total;
  return Shape::Array(first.element_type(), sizes);
}

ShapeOr InferSlice(const Shape& operand, const std::vector<SliceRange>& ranges) {
  XLA_DEV_RETURN_IF_ERROR(CheckCount("slice", ranges.size(), operand.rank()));
  Dimensions sizes;
  for (const auto& [start, limit, stride] : ranges) {
    if (start < 0 || limit < start || limit > operand.dimensions()[sizes.size()] || stride < 1) {
      return InvalidArgument("[{}:{}:{}] is no range of dimension {} of {}", start, limit, stride,
                             sizes.size(), Brief(operand));
    }
    sizes.push_back(limit == start ? 0 : (limit - start - 1) / stride + 1);
  }
  return Shape::Array(operand.element_type(), sizes);
}

ShapeOr InferPadded(const Shape& operand, const std::vector<Padding>& padding) {
  XLA_DEV_RETURN_IF_ERROR(CheckCount("padding", padding.size(), operand.rank()));
  Dimensions sizes;
  for (const auto& [low, high, interior] : padding) {
    const int64_t size = operand.dimensions()[sizes.size()];
    if (std::min(low, high) < -kLargestArray || std::max(low, high) > kLargestArray ||
        interior < 0 || interior > kLargestArray / std::max<int64_t>(size, 1)) {
      return InvalidArgument("the padding {}_{}_{} is out of range", low, high, interior);
    }
    sizes.push_back(low + size + std::max<int64_t>(size - 1, 0) * interior + high);
  }
  return Shape::Array(operand.element_type(), sizes);
}

ShapeOr InferDot(const HloInstruction& dot) {
  const DotDimensions& axes = dot.attributes().dot;
  const Dimensions& lhs = dot.operand_shape(0).dimensions();
  const Dimensions& rhs = dot.operand_shape(1).dimensions();
  const Dimensions lhs_paired = Concat(axes.lhs_batch, axes.lhs_contracting);
  const Dimensions rhs_paired = Concat(axes.rhs_batch, axes.rhs_contracting);
  XLA_DEV_RETURN_IF_ERROR(
      CheckAxes("the left batch and contracting dimensions", lhs_paired, lhs.size()));
  XLA_DEV_RETURN_IF_ERROR(
      CheckAxes("the right batch and contracting dimensions", rhs_paired, rhs.size()));
  XLA_DEV_RETURN_IF_ERROR(
      CheckCount("rhs_batch_dims", axes.rhs_batch.size(), axes.lhs_batch.size()));
  if (Pick(lhs, lhs_paired) != Pick(rhs, rhs_paired)) {
    return InvalidArgument("the batch and contracting sizes of {} are {}, but those of {} are {}",
                           Brief(dot.operand_shape(0)), Braced(Pick(lhs, lhs_paired)),
                           Brief(dot.operand_shape(1)), Braced(Pick(rhs, rhs_paired)));
  }
  const PrimitiveType type = dot.shape.element_type();
  if (!IsFloat(type) && (IsFloat(dot.operand_shape(0).element_type()) ||
                         IsFloat(dot.operand_shape(1).element_type()))) {
    return InvalidArgument("floats cannot give {}", TypeName(type));
  }
  return Shape::Array(type,
                      Concat(Pick(lhs, Concat(axes.lhs_batch, OtherAxes(lhs.size(), lhs_paired))),
                             Pick(rhs, OtherAxes(rhs.size(), rhs_paired))));
}

// The operands from `first` on say where a window starts.
absl::Status CheckStarts(const HloInstruction& instruction, size_t first) {
  const size_t rank = instruction.operand_shape(0).rank();
  if (instruction.operands.size() != first + rank) {
    return InvalidArgument("it takes one start index for each of {} dimensions", rank);
  }
  for (size_t i = first; i < first + rank; ++i) {
    const Shape& start = instruction.operand_shape(i);
    if (start.rank() == 0 && IsInteger(start.element_type())) continue;
    return InvalidArgument("operand {} must be an integer scalar, not {}", i, Brief(start));
  }
  return absl::OkStatus();
}

ShapeOr InferGather(const HloInstruction& gather) {
  const Shape& operand = gather.operand_shape(0);
  const Shape& indices = gather.operand_shape(1);
  const GatherDimensions& axes = gather.attributes().gather;
  const Dimensions& window = gather.attributes().slice_sizes;
  if (!IsInteger(indices.element_type())) return InvalidArgument("its indices must be integers");
  XLA_DEV_RETURN_IF_ERROR(CheckWindow(window, operand));

  // Without an axis of their own, the index vectors have one entry.
  Dimensions index_sizes = indices.dimensions();
  if (axes.index_vector == std::ssize(index_sizes)) index_sizes.push_back(1);
  const Dimensions dropped = Concat(axes.collapsed, axes.operand_batching);
  XLA_DEV_RETURN_IF_ERROR(CheckAxes("index_vector_dim and start_indices_batching_dims",
                                    Concat({axes.index_vector}, axes.indices_batching),
                                    index_sizes.size()));
  XLA_DEV_RETURN_IF_ERROR(CheckAxes("start_index_map and operand_batching_dims",
                                    Concat(axes.start_index_map, axes.operand_batching),
                                    operand.rank()));
  XLA_DEV_RETURN_IF_ERROR(
      CheckAxes("collapsed_slice_dims and operand_batching_dims", dropped, operand.rank()));
  XLA_DEV_RETURN_IF_ERROR(
      CheckCount("start_index_map", axes.start_index_map.size(), index_sizes[axes.index_vector]));
  if (Pick(operand.dimensions(), axes.operand_batching) !=
      Pick(index_sizes, axes.indices_batching)) {
    return InvalidArgument("the batching dimensions of its operands differ in size");
  }
  if (gather.shape.element_count() > 0 && Product(Pick(window, dropped)) != 1) {
    return InvalidArgument("the slice's size must be 1 in collapsed and batching dimensions");
  }

  const Dimensions kept = Pick(window, OtherAxes(operand.rank(), dropped));
  Dimensions sizes = Pick(index_sizes, OtherAxes(index_sizes.size(), {axes.index_vector}));
  XLA_DEV_RETURN_IF_ERROR(CheckCount("offset_dims", axes.offset.size(), kept.size()));
  XLA_DEV_RETURN_IF_ERROR(CheckAxes("offset_dims", axes.offset, sizes.size() + kept.size()));
  if (!std::ranges::is_sorted(axes.offset)) return InvalidArgument("offset_dims must ascend");
  for (size_t i = 0; i < kept.size(); ++i) sizes.insert(sizes.begin() + axes.offset[i], kept[i]);
  return Shape::Array(operand.element_type(), sizes);
}

ShapeOr InferFromOperands(const HloInstruction& instruction) {
  const HloAttributes& attributes = instruction.attributes();
  const Shape& written = instruction.shape;
  const Shape& first = instruction.operand_shape(0);
  const PrimitiveType type = first.element_type();
  if ((instruction.opcode == kBitcast || instruction.opcode == kBitcastConvert) &&
      written.element_type() == PrimitiveType::kPred && type != PrimitiveType::kPred) {
    return InvalidArgument("not every bit pattern is a pred");
  }
  switch (instruction.opcode) {
    case kBitcast:
      if (first.byte_size() == written.byte_size()) return written;
      return InvalidArgument("{} and {} differ in size", Brief(first), Brief(written));
    case kBitcastConvert:
      return InferBitcastConvert(first, written.element_type());
    case kBroadcast:
      return InferBroadcast(instruction);
    case kConcatenate:
      return InferConcatenate(instruction);
    case kDot:
      return InferDot(instruction);
    case kDynamicSlice:
      XLA_DEV_RETURN_IF_ERROR(CheckStarts(instruction, 1));
      XLA_DEV_RETURN_IF_ERROR(CheckWindow(attributes.slice_sizes, first));
      return Shape::Array(type, attributes.slice_sizes);
    case kDynamicUpdateSlice:
      XLA_DEV_RETURN_IF_ERROR(CheckStarts(instruction, 2));
      XLA_DEV_RETURN_IF_ERROR(CheckWindow(instruction.operand_shape(1).dimensions(), first));
      XLA_DEV_RETURN_IF_ERROR(
          CheckOperand(instruction, 1, type, instruction.operand_shape(1).dimensions()));
      return first;
    case kGather:
      return InferGather(instruction);
    case kPad:
      XLA_DEV_RETURN_IF_ERROR(CheckOperand(instruction, 1, type, {}));
      return InferPadded(first, attributes.padding);
    case kReshape:
      if (first.element_count() == written.element_count()) {
        return Shape::Array(type, written.dimensions());
      }
      return InvalidArgument("{} has {} elements, but {} has {}", Brief(first),
                             first.element_count(), Brief(written), written.element_count());
    case kReverse:
      XLA_DEV_RETURN_IF_ERROR(CheckAxes("dimensions", attributes.dimensions, first.rank()));
      return first;
    case kSlice:
      return InferSlice(first, attributes.slice);
    case kTranspose:
      XLA_DEV_RETURN_IF_ERROR(CheckCount("dimensions", attributes.dimensions.size(), first.rank()));
      XLA_DEV_RETURN_IF_ERROR(CheckAxes("dimensions", attributes.dimensions, first.rank()));
      return Shape::Array(type, Pick(first.dimensions(), attributes.dimensions));
    default:
      return InferElementwise(instruction);
  }
}

}  // namespace

ShapeOr InferArrayShape(const HloInstruction& instruction) {
  if (instruction.shape.is_tuple()) return InvalidArgument("its result cannot be a tuple");
  if (instruction.opcode == kIota) {
    XLA_DEV_RETURN_IF_ERROR(
        CheckAxes("iota_dimension", {instruction.attributes().number}, instruction.shape.rank()));
    return instruction.shape;
  }
  if (instruction.operands.empty()) return InvalidArgument("it needs an operand");
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    if (instruction.operand_shape(i).is_tuple()) return InvalidArgument("operand {} is a tuple", i);
  }
  return InferFromOperands(instruction);
}

absl::StatusOr<Dimensions> CountWindows(const Shape& operand, const HloAttributes& attributes) {
  XLA_DEV_RETURN_IF_ERROR(CheckCount("window", attributes.window.size(), operand.rank()));
  XLA_DEV_ASSIGN_OR_RETURN(const Shape padded, InferPadded(operand, attributes.padding));
  Dimensions counts;
  double elements = 8;  // Of the widest type.
  for (const auto& [size, stride, dilation] : attributes.window) {
    if (std::min({size, stride, dilation}) < 1 || stride > kLargestArray ||
        size > kLargestArray / dilation) {
      return InvalidArgument("the window's size, stride or dilation is out of range");
    }
    const int64_t length = padded.dimensions()[counts.size()];
    const int64_t slack = length - (size - 1) * dilation - 1;
    counts.push_back(slack < 0 ? 0 : slack / stride + 1);
    elements *=
        std::max(static_cast<double>(length),
                 std::max(1.0, static_cast<double>(counts.back())) * static_cast<double>(size));
  }
  if (elements > static_cast<double>(kLargestArray)) {
    return InvalidArgument("its windows are too large");
  }
  return counts;
}

absl::Status CheckOperand(const HloInstruction& instruction, size_t index, PrimitiveType type,
                          const Dimensions& sizes) {
  const Shape& shape = instruction.operand_shape(index);
  if (shape.is_array() && shape.element_type() == type && shape.dimensions() == sizes) {
    return absl::OkStatus();
  }
  return InvalidArgument("operand {} must be {}[{}], not {}", index, TypeName(type),
                         absl::StrJoin(sizes, ","), Brief(shape));
}

absl::Status CheckAxes(std::string_view what, const Dimensions& axes, size_t rank) {
  if (OtherAxes(rank, axes).size() + axes.size() == rank) return absl::OkStatus();
  return InvalidArgument("{} must be distinct and below {}, not {}", what, rank, Braced(axes));
}

}  // namespace xla_dev::hlo
