#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "xla_dev/hlo/module.h"
#include "xla_dev/hlo/scanner.h"
#include "xla_dev/shape/literal.h"

// What parser.cc calls for shapes, for attributes, and for files that are not HLO text.
namespace xla_dev::hlo {

// Told of an element type, or a dynamic size, that XLA has and this reader lacks. Reading goes on
// with a stand-in, so that the caller can name all that is unsupported at once.
using OnUnsupported = absl::FunctionRef<void(std::string_view what, size_t offset)>;

// "f32[2,3]{1,0}" or "(s32[], pred[4])". Tiles and memory spaces in a layout are dropped.
absl::StatusOr<Shape> ParseShape(Scanner& scanner, OnUnsupported on_unsupported);

// What stands between a constant's parentheses. The result is row-major.
absl::StatusOr<Literal> ParseConstant(Scanner& scanner, const Shape& shape);

using ComputationsByName = absl::flat_hash_map<std::string_view, const HloComputation*>;

// Reads ", name=value" for as long as there are any, and returns whether one was kept. Those that
// do not change the result, such as metadata and sharding, are passed over.
absl::StatusOr<bool> ParseAttributes(Scanner& scanner, HloOpcode opcode, size_t instruction_offset,
                                     const ComputationsByName& computations,
                                     HloAttributes& attributes);

// Keeps none.
absl::Status SkipAttributes(Scanner& scanner);

// What a module's first line says of a donated parameter, before any shape is known.
struct DonationText {
  Dimensions parameter;  // Its number, and then the index within it.
  std::optional<Dimensions> result;
};

// Reads the attributes after a module's name, and keeps only these.
absl::StatusOr<std::vector<DonationText>> ParseModuleAttributes(Scanner& scanner);

// Leaves out those that name no array, as in a module that was edited by hand.
std::vector<Donation> ResolveDonations(std::span<const DonationText> texts,
                                       const HloComputation& entry);

// If `contents` are something that people mistake for HLO text: what they are, and how to get it.
std::optional<std::string> DescribeOtherFormat(std::string_view contents);

// The module in what PyTorch/XLA saves under XLA_SAVE_TENSORS_FMT=hlo, on the lines where it was.
// Nothing for any other text, and an error if there are several.
absl::StatusOr<std::optional<std::string>> FindTorchXlaGraph(std::string_view contents);

}  // namespace xla_dev::hlo
