#include <algorithm>
#include <array>
#include <charconv>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/hlo/limits.h"
#include "xla_dev/hlo/parser_parts.h"
#include "xla_dev/shape/element.h"

namespace xla_dev::hlo {
namespace {

bool IsOtherXlaType(std::string_view name) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"c64", "c128", "token", "opaque", "s1", "s2", "s4", "u1", "u2", "u4"});
  return std::ranges::count(kOthers, name) > 0 || name.starts_with("f8e") ||
         name.starts_with("f6e") || name.starts_with("f4e");
}

absl::StatusOr<Layout> ParseLayout(Scanner& scanner) {
  const size_t start = scanner.offset();
  XLA_DEV_RETURN_IF_ERROR(scanner.Expect("{"));
  Dimensions order;
  while (absl::ascii_isdigit(scanner.Peek())) {
    XLA_DEV_ASSIGN_OR_RETURN(order.emplace_back(), scanner.Integer());
    if (order.size() > kHighestRank || !scanner.Accept(",")) break;
  }
  if (scanner.Peek() != ':' && scanner.Peek() != '}') return scanner.Unexpected("a layout");
  scanner.Rewind(start);
  XLA_DEV_RETURN_IF_ERROR(scanner.SkipGroup());
  absl::StatusOr<Layout> layout = Layout::Create(std::move(order));
  if (!layout.ok()) return scanner.ErrorAt(start, Message(layout.status()));
  return layout;
}

absl::StatusOr<Shape> ParseArrayShape(Scanner& scanner, OnUnsupported on_unsupported) {
  const size_t start = scanner.offset();
  const std::string_view name = scanner.Word();
  const std::optional<PrimitiveType> type = TypeNamed(name);
  if (!type && !IsOtherXlaType(name)) {
    scanner.Rewind(start);
    return scanner.Unexpected("a shape such as f32[2,3]");
  }
  if (!type) on_unsupported(name, start);

  XLA_DEV_RETURN_IF_ERROR(scanner.Expect("["));
  Dimensions dimensions;
  XLA_DEV_RETURN_IF_ERROR(scanner.List("]", [&]() -> absl::Status {
    if (dimensions.size() == kHighestRank) {
      return scanner.ErrorAt(start, fmt::format("the limit is {} dimensions", kHighestRank));
    }
    const bool unbounded = scanner.Accept("?");
    if (unbounded || scanner.Accept("<=")) on_unsupported("arrays of dynamic size", start);
    XLA_DEV_ASSIGN_OR_RETURN(dimensions.emplace_back(), unbounded ? 1 : scanner.Integer());
    return absl::OkStatus();
  }));
  Layout layout = Layout::RowMajor(dimensions.size());
  // After a space, the brace may open a computation.
  const bool touches = scanner.Touches('{');
  const size_t after = scanner.offset();
  const bool spaced = !touches && scanner.Accept("{") && absl::ascii_isdigit(scanner.Peek());
  scanner.Rewind(after);
  if (touches || spaced) {
    XLA_DEV_ASSIGN_OR_RETURN(layout, ParseLayout(scanner));
  }

  absl::StatusOr<Shape> shape = Shape::Array(type.value_or(PrimitiveType::kU8), dimensions, layout);
  if (!shape.ok()) return scanner.ErrorAt(start, Message(shape.status()));
  int64_t extent = ByteWidth(shape->element_type());
  for (const int64_t size : dimensions) extent *= std::max<int64_t>(size, 1);
  if (extent > kLargestArray) {
    return scanner.ErrorAt(start, "the limit on an array is " + FormatBytes(kLargestArray));
  }
  return shape;
}

absl::StatusOr<Shape> ParseNested(Scanner& scanner, OnUnsupported on_unsupported, int depth) {
  const size_t start = scanner.offset();
  if (!scanner.Accept("(")) return ParseArrayShape(scanner, on_unsupported);
  if (depth == kDeepestTuple) {
    return scanner.ErrorAt(start, fmt::format("the limit is {} nested tuples", kDeepestTuple));
  }
  std::vector<Shape> elements;
  XLA_DEV_RETURN_IF_ERROR(scanner.List(")", [&]() -> absl::Status {
    XLA_DEV_ASSIGN_OR_RETURN(elements.emplace_back(),
                             ParseNested(scanner, on_unsupported, depth + 1));
    return absl::OkStatus();
  }));
  return Shape::Tuple(std::move(elements));
}

template <typename T>
bool ReadWhole(std::string_view word, T& value) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc() && end == word.data() + word.size();
}

std::optional<Bits> ReadElement(PrimitiveType type, std::string_view word) {
  if (IsFloat(type)) {
    double value = 0;
    if (!absl::SimpleAtod({word.data(), word.size()}, &value)) return std::nullopt;
    return FromDouble(type, value);
  }
  if (type == PrimitiveType::kPred && (word == "true" || word == "false")) return word == "true";
  if (uint64_t value = 0; ReadWhole(word, value) && value <= HighestValue(type)) return value;
  if (int64_t value = 0; IsSigned(type) && ReadWhole(word, value) && value <= 0 &&
                         value >= SignExtend(type, LowestValue(type))) {
    return FromInteger(type, value);
  }
  return std::nullopt;
}

class ArrayReader {
 public:
  ArrayReader(Scanner& scanner, const Shape& shape, Bytes bytes)
      : scanner_(scanner), shape_(shape), bytes_(bytes) {}

  absl::Status Read(size_t axis) {
    if (axis == shape_.rank()) return ReadOne();
    const size_t start = scanner_.offset();
    XLA_DEV_RETURN_IF_ERROR(scanner_.Expect("{"));
    const int64_t size = shape_.dimensions()[axis];
    const auto wrong_count = [&](const std::string& found) {
      return scanner_.ErrorAt(
          start, fmt::format("dimension {} of {} has {} entries, but here are {}", axis,
                             shape_.ToStringWithoutLayout(), size, found));
    };
    int64_t count = 0;
    XLA_DEV_RETURN_IF_ERROR(
        scanner_.List("}", [&] { return ++count > size ? wrong_count("more") : Read(axis + 1); }));
    // An empty array may be written {} whatever its dimensions.
    const bool empty = count == 0 && shape_.element_count() == 0;
    return count == size || empty ? absl::OkStatus() : wrong_count(std::to_string(count));
  }

 private:
  absl::Status ReadOne() {
    const PrimitiveType type = shape_.element_type();
    const size_t start = scanner_.offset();
    const std::string_view word = scanner_.Word();
    const std::optional<Bits> bits = ReadElement(type, word);
    if (!bits) {
      scanner_.Rewind(start);
      return scanner_.Unexpected(fmt::format("a value of type {}", TypeName(type)));
    }
    if (word.ends_with("nan") && scanner_.Touches('('))
      XLA_DEV_RETURN_IF_ERROR(scanner_.SkipGroup());
    StoreElement(bytes_.data(), ByteWidth(type), next_++, *bits);
    return absl::OkStatus();
  }

  Scanner& scanner_;
  const Shape& shape_;
  const Bytes bytes_;
  int64_t next_ = 0;
};

Shape RowMajor(const Shape& shape) {
  if (shape.is_array()) return shape.Leaves().front();
  std::vector<Shape> elements;
  for (const Shape& element : shape.elements()) elements.push_back(RowMajor(element));
  return Shape::Tuple(std::move(elements));
}

absl::Status ReadNode(Scanner& scanner, const Shape& shape, const Literal& literal, size_t node) {
  if (shape.is_array()) return ArrayReader(scanner, shape, literal.bytes(node)).Read(0);
  XLA_DEV_RETURN_IF_ERROR(scanner.Expect("("));
  ++node;
  for (const Shape& element : shape.elements()) {
    if (&element != shape.elements().data()) XLA_DEV_RETURN_IF_ERROR(scanner.Expect(","));
    XLA_DEV_RETURN_IF_ERROR(ReadNode(scanner, element, literal, node));
    node += element.node_count();
  }
  return scanner.Expect(")");
}

}  // namespace

absl::StatusOr<Shape> ParseShape(Scanner& scanner, OnUnsupported on_unsupported) {
  return ParseNested(scanner, on_unsupported, 0);
}

absl::StatusOr<Literal> ParseConstant(Scanner& scanner, const Shape& shape) {
  const size_t start = scanner.offset();
  if ((scanner.Accept("{") && scanner.Accept("...")) || scanner.Accept("...")) {
    return scanner.ErrorAt(
        start,
        "XLA left this constant's values out. Dump the module before optimisation, with "
        "jax.jit(f).lower(*args).as_text('hlo'), or with "
        "XLA_FLAGS=--xla_dump_large_constants=true");
  }
  scanner.Rewind(start);
  // So that a shape alone cannot make the reader allocate.
  size_t elements = 0;
  for (const Shape* node : shape.Nodes()) {
    elements += node->element_count();
    if (elements <= scanner.remaining()) continue;
    return scanner.ErrorAt(
        start, "the text is too short for a constant of " + Quote(shape.ToStringWithoutLayout()));
  }
  XLA_DEV_ASSIGN_OR_RETURN(Literal literal, Literal::Create(RowMajor(shape)));
  XLA_DEV_RETURN_IF_ERROR(ReadNode(scanner, shape, literal, 0));
  return literal;
}

}  // namespace xla_dev::hlo
