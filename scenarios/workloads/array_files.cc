#include "scenarios/workloads/array_files.h"

#include <glib.h>

#include <filesystem>

#include <absl/strings/str_join.h>

#include "system/output_file.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/shape/npy.h"
#include "xla_dev/shape/relayout.h"

namespace xla_dev {
namespace {

absl::StatusOr<Literal> ConvertFloats(const Literal& array, PrimitiveType to) {
  const Shape& shape = array.shape();
  const PrimitiveType from = shape.element_type();
  XLA_DEV_ASSIGN_OR_RETURN(
      Literal converted, pjrt::CreateArray(*Shape::Array(to, shape.dimensions(), shape.layout())));
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    const double value = ToDouble(from, LoadElement(array.bytes().data(), ByteWidth(from), i));
    StoreElement(converted.bytes().data(), ByteWidth(to), i, FromDouble(to, value));
  }
  return converted;
}

NpyElement NpyElementOf(const pjrt::ElementType& element) {
  return element.is_complex()  ? NpyElement::kComplex
         : element.is_narrow() ? NpyElement::kOpaqueByte
                               : NpyElement::kPlain;
}

std::string DescribeNpy(const Shape& shape, NpyElement element) {
  if (element == NpyElement::kPlain) return shape.ToStringWithoutLayout();
  if (element == NpyElement::kOpaqueByte) return shape.ToStringWithoutLayout() + " of no type";
  return fmt::format("c{}[{}]", 16 * ByteWidth(shape.element_type()),
                     absl::StrJoin(shape.dimensions().begin(), shape.dimensions().end() - 1, ","));
}

// A plain file is mapped, so that a wrong header is refused before the data is read.
absl::StatusOr<NpyArray> ParseNpyFile(const std::string& path, int64_t limit_for_pipe,
                                      NpyAllocator allocate) {
  std::error_code error;
  g_autoptr(GMappedFile) mapped = std::filesystem::is_regular_file(path, error)
                                      ? g_mapped_file_new(path.c_str(), FALSE, nullptr)
                                      : nullptr;
  std::string piped;
  if (mapped == nullptr) {
    XLA_DEV_ASSIGN_OR_RETURN(piped, ReadFile(path, limit_for_pipe));
  }
  absl::StatusOr<NpyArray> array = ParseAnyNpy(
      mapped == nullptr
          ? std::string_view(piped)
          : std::string_view(g_mapped_file_get_contents(mapped), g_mapped_file_get_length(mapped)),
      allocate);
  XLA_DEV_RETURN_IF_ERROR(Annotate(array.status(), Quote(path)));
  return array;
}

}  // namespace

pjrt::ArrayType ArrayTypeOf(const Shape& array) {
  return {&pjrt::ElementNamed(TypeName(array.element_type())), array.dimensions()};
}

absl::StatusOr<Literal> ReadArrayFile(const std::string& path, const pjrt::ArrayType& type,
                                      std::string_view role) {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape stored, type.Stored());
  const PrimitiveType wanted = stored.element_type();
  absl::Status fits;
  const auto allocate = [&](const Shape& shape, NpyElement element) -> absl::StatusOr<Literal> {
    const PrimitiveType found = shape.element_type();
    if (element == NpyElementOf(*type.element) && shape.dimensions() == stored.dimensions() &&
        (found == wanted || (found == PrimitiveType::kF32 && wanted == PrimitiveType::kBF16)))
      return pjrt::CreateArray(shape);
    return fits = InvalidArgument("{} must be {}, but {} holds {}", role, type.ToString(),
                                  Quote(path), DescribeNpy(shape, element));
  };
  const auto array = ParseNpyFile(path, 8 * stored.element_count() + 64 * kMiB, allocate);
  XLA_DEV_RETURN_IF_ERROR(fits);
  XLA_DEV_RETURN_IF_ERROR(array.status());
  Literal values = array->values;
  if (values.shape().element_type() != wanted) {
    XLA_DEV_ASSIGN_OR_RETURN(values, ConvertFloats(values, wanted));
  }
  if (values.shape() == stored) return values;
  XLA_DEV_ASSIGN_OR_RETURN(Literal rows, pjrt::CreateArray(stored));
  RelayoutArray(values.shape(), values.bytes(), stored, rows.bytes());
  return rows;
}

absl::StatusOr<std::vector<Literal>> ReadInputs(const HloModule& module,
                                                std::span<const std::string> paths) {
  const std::vector<Shape> parameters = module.ParameterArrays();
  if (paths.size() != parameters.size()) {
    return InvalidArgument("the module takes {}, not {}: {}",
                           FormatCount(parameters.size(), "input"), paths.size(),
                           Brief(Shape::Tuple(parameters)));
  }
  std::vector<Literal> inputs;
  for (size_t i = 0; i < paths.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(Literal input, ReadArrayFile(paths[i], ArrayTypeOf(parameters[i]),
                                                          fmt::format("input {}", i)));
    inputs.push_back(std::move(input));
  }
  return inputs;
}

absl::Status WriteArrayFile(const std::string& path, const pjrt::ArrayType& type, Literal array) {
  if (array.shape().element_type() == PrimitiveType::kBF16) {
    XLA_DEV_ASSIGN_OR_RETURN(array, ConvertFloats(array, PrimitiveType::kF32));
  }
  XLA_DEV_ASSIGN_OR_RETURN(const std::string file,
                           SerializeAnyNpy({array, NpyElementOf(*type.element)}));
  return ReplaceFile(path, file);
}

std::string ListBriefly(std::vector<std::string> items) {
  constexpr ptrdiff_t kAtEachEnd = 12;
  if (std::ssize(items) > 2 * kAtEachEnd)
    items.insert(items.erase(items.begin() + kAtEachEnd, items.end() - kAtEachEnd), "...");
  return Join(items, ", ");
}

}  // namespace xla_dev
