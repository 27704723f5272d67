#include "xla_dev/shape/npy.h"

#include <algorithm>
#include <array>
#include <string>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/shape/relayout.h"

namespace xla_dev {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kLongestHeader = 65535;
constexpr size_t kMostDimensions = 64;  // NumPy's own limit.

using enum PrimitiveType;
struct NpyCode {
  std::string_view text;
  PrimitiveType type;
  NpyElement element = NpyElement::kPlain;
};
// NumPy has no bf16. It saves that of ml_dtypes, which JAX uses, as two bytes of no type.
constexpr auto kCodes = std::to_array<NpyCode>({{"b1", kPred},
                                                {"i1", kS8},
                                                {"i2", kS16},
                                                {"i4", kS32},
                                                {"i8", kS64},
                                                {"u1", kU8},
                                                {"u2", kU16},
                                                {"u4", kU32},
                                                {"u8", kU64},
                                                {"f2", kF16},
                                                {"V2", kBF16},
                                                {"f4", kF32},
                                                {"f8", kF64},
                                                {"c8", kF32, NpyElement::kComplex},
                                                {"c16", kF64, NpyElement::kComplex},
                                                {"V1", kU8, NpyElement::kOpaqueByte},
                                                {"f1", kU8, NpyElement::kOpaqueByte}});

struct Sections {
  std::string_view header;
  std::string_view data;
};

absl::StatusOr<Sections> SplitSections(std::string_view file) {
  if (file.starts_with("PK")) return InvalidArgument("it is a zip archive, such as .npz");
  if (!file.starts_with(kMagic)) return InvalidArgument("it does not begin with \\x93NUMPY");
  file.remove_prefix(kMagic.size());
  const int version = file.empty() ? 1 : static_cast<unsigned char>(file[0]);
  if (version < 1 || version > 3) return InvalidArgument("format version {} is unknown", version);

  const size_t start = version == 1 ? 4 : 6;  // Two bytes of version, then the header's length.
  if (file.size() < start) return InvalidArgument("it ends before its header");
  size_t length = 0;
  for (size_t i = start; i > 2; --i) length = length << 8 | static_cast<unsigned char>(file[i - 1]);
  if (length > kLongestHeader) {
    return InvalidArgument("its header takes {} bytes; the limit is {}", length, kLongestHeader);
  }
  if (file.size() < start + length) return InvalidArgument("it ends inside its header");
  return Sections{file.substr(start, length), file.substr(start + length)};
}

// The header is a Python dictionary. Returns its text from the value of `key` onwards.
absl::StatusOr<std::string_view> ValueOf(std::string_view header, std::string_view key) {
  for (const char quote : {'\'', '"'}) {
    const size_t at = header.find(fmt::format("{0}{1}{0}", quote, key));
    if (at == std::string_view::npos) continue;
    const std::string_view rest = Trim(header.substr(at + key.size() + 2));
    if (rest.starts_with(':')) return Trim(rest.substr(1));
  }
  return InvalidArgument("its header lacks '{}'", key);
}

struct Element {
  PrimitiveType type;
  NpyElement kind;
  bool big_endian;
};

absl::StatusOr<Element> ParseElement(std::string_view value, bool only_plain) {
  if (!value.starts_with('\'') && !value.starts_with('"')) {
    return InvalidArgument("its elements are records, not numbers");
  }
  const std::string_view descr = value.substr(1, value.find(value[0], 1) - 1);
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const NpyCode& known : kCodes) {
    if (code == known.text && (!only_plain || known.element == NpyElement::kPlain))
      return Element{known.type, known.element, descr.starts_with('>')};
  }
  return InvalidArgument("element type {} is not supported", Quote(descr));
}

absl::StatusOr<Dimensions> ParseDimensions(std::string_view value) {
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) {
    return InvalidArgument("its shape is not a tuple");
  }
  std::vector<std::string> sizes = Split(value.substr(1, end - 1), ',');
  if (!sizes.empty() && Trim(sizes.back()).empty()) sizes.pop_back();
  if (sizes.size() > kMostDimensions) {
    return InvalidArgument("it has {} dimensions; the limit is {}", sizes.size(), kMostDimensions);
  }
  Dimensions dimensions;
  for (std::string& size : sizes) {
    if (size.ends_with('L')) size.pop_back();  // As Python 2 wrote integers.
    if (!absl::SimpleAtoi(size, &dimensions.emplace_back())) {
      return InvalidArgument("dimension {} is not a whole number", Quote(Trim(size)));
    }
  }
  return dimensions;
}

absl::StatusOr<Layout> ParseOrder(std::string_view value, size_t rank) {
  if (value.starts_with("True")) return Layout::ColumnMajor(rank);
  if (value.starts_with("False")) return Layout::RowMajor(rank);
  return InvalidArgument("its fortran_order is neither True nor False");
}

struct Contents {
  Shape shape;
  Element element;
  std::string_view data;
};

absl::StatusOr<Contents> ReadHeader(std::string_view file, bool only_plain) {
  XLA_DEV_ASSIGN_OR_RETURN(const Sections sections, SplitSections(file));
  XLA_DEV_ASSIGN_OR_RETURN(const std::string_view descr, ValueOf(sections.header, "descr"));
  XLA_DEV_ASSIGN_OR_RETURN(const std::string_view sizes, ValueOf(sections.header, "shape"));
  XLA_DEV_ASSIGN_OR_RETURN(const std::string_view order, ValueOf(sections.header, "fortran_order"));
  XLA_DEV_ASSIGN_OR_RETURN(const Element element, ParseElement(descr, only_plain));
  XLA_DEV_ASSIGN_OR_RETURN(Dimensions dimensions, ParseDimensions(sizes));
  XLA_DEV_ASSIGN_OR_RETURN(Layout layout, ParseOrder(order, dimensions.size()));
  if (element.kind == NpyElement::kComplex) {
    Dimensions minor_to_major = layout.minor_to_major();
    minor_to_major.insert(minor_to_major.begin(), std::ssize(dimensions));
    layout = *Layout::Create(minor_to_major);
    dimensions.push_back(2);
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Shape shape, Shape::Array(element.type, dimensions, layout));
  if (sections.data.size() != shape.byte_size()) {
    return InvalidArgument("{} takes {} bytes, but {} follow the header", shape.ToString(),
                           shape.byte_size(), sections.data.size());
  }
  return Contents{shape, element, sections.data};
}

absl::StatusOr<NpyArray> ReadNpy(std::string_view file, bool only_plain, NpyAllocator allocate) {
  const absl::StatusOr<Contents> contents = ReadHeader(file, only_plain);
  XLA_DEV_RETURN_IF_ERROR(Annotate(contents.status(), "cannot read the .npy data"));
  const Element& element = contents->element;
  XLA_DEV_ASSIGN_OR_RETURN(Literal literal, allocate(contents->shape, element.kind));
  const Bytes bytes = literal.bytes();
  std::ranges::copy(std::as_bytes(std::span(contents->data)), bytes.begin());
  if (element.big_endian) {
    const size_t width = ByteWidth(element.type);
    for (size_t at = 0; at < bytes.size(); at += width) {
      std::ranges::reverse(bytes.subspan(at, width));
    }
  }
  if (element.type == kPred) {
    // NumPy takes any byte but zero for true.
    for (std::byte& byte : bytes) byte = std::min(byte, std::byte{1});
  }
  return NpyArray{literal, element.kind};
}

std::string Header(const Shape& array, NpyElement element) {
  const std::string_view code =
      std::ranges::find_if(kCodes, [&](const NpyCode& known) {
        return known.type == array.element_type() && known.element == element;
      })->text;
  Dimensions dimensions = array.dimensions();
  if (element == NpyElement::kComplex) dimensions.pop_back();
  const std::string sizes = absl::StrJoin(dimensions, ", ") + (dimensions.size() == 1 ? "," : "");
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   code.ends_with('1') ? '|' : '<', code, sizes);
  constexpr size_t kAlignment = 64;
  const size_t unpadded = kMagic.size() + 4 + header.size() + 1;
  header.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ').push_back('\n');
  const std::array<char, 4> version_and_length = {1, 0, static_cast<char>(header.size()),
                                                  static_cast<char>(header.size() >> 8)};
  return std::string(kMagic).append(version_and_length.data(), version_and_length.size()) + header;
}

}  // namespace

absl::StatusOr<std::string> SerializeNpy(const Literal& array) { return SerializeAnyNpy({array}); }

absl::StatusOr<std::string> SerializeAnyNpy(const NpyArray& array) {
  const Shape& shape = array.values.shape();
  if (shape.is_tuple() || shape.rank() > kMostDimensions) {
    return InvalidArgument("a .npy file cannot hold {}", shape.ToString());
  }
  std::string file = Header(shape, array.element);
  const size_t header = file.size();
  file.resize(header + shape.byte_size());
  RelayoutArray(shape, array.values.bytes(), shape.Leaves().front(),
                std::as_writable_bytes(std::span(file).subspan(header)));
  return file;
}

absl::StatusOr<Literal> ParseNpy(std::string_view file) {
  const auto allocate = [](const Shape& shape, NpyElement) { return Literal::Create(shape); };
  XLA_DEV_ASSIGN_OR_RETURN(const NpyArray array, ReadNpy(file, /*only_plain=*/true, allocate));
  return array.values;
}

absl::StatusOr<NpyArray> ParseAnyNpy(std::string_view file, NpyAllocator allocate) {
  return ReadNpy(file, /*only_plain=*/false, allocate);
}

}  // namespace xla_dev
