#include "scenarios/workloads/array_files.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/str_join.h>

#include "system/output_file.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/shape/element.h"

namespace xla_dev {
namespace {

absl::StatusOr<Literal> ConvertFloats(const Literal& array, PrimitiveType to) {
  const Shape& shape = array.shape();
  const PrimitiveType from = shape.element_type();
  XLA_DEV_ASSIGN_OR_RETURN(Literal converted,
                           Literal::Create(*Shape::Array(to, shape.dimensions(), shape.layout())));
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    const double value = ToDouble(from, LoadElement(array.bytes().data(), ByteWidth(from), i));
    StoreElement(converted.bytes().data(), ByteWidth(to), i, FromDouble(to, value));
  }
  return converted;
}

std::string DescribeNpy(const NpyArray& array) {
  const Shape& shape = array.values.shape();
  if (array.element != NpyElement::kComplex) return shape.ToStringWithoutLayout();
  return fmt::format("c{}[{}]", 16 * ByteWidth(shape.element_type()),
                     absl::StrJoin(shape.dimensions().begin(), shape.dimensions().end() - 1, ","));
}

}  // namespace

absl::StatusOr<Literal> ReadArrayFile(const std::string& path, const WantedArray& wanted) {
  // The file and its array are in memory together. A pipe may have no end.
  int64_t limit = ReadHostResources().available_memory / 2;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    limit = std::min(limit, 8 * wanted.stored.element_count() + 64 * kMiB);
  }
  XLA_DEV_ASSIGN_OR_RETURN(const std::string file, ReadFile(path, limit));
  const absl::StatusOr<NpyArray> array = ParseAnyNpy(file);
  XLA_DEV_RETURN_IF_ERROR(Annotate(array.status(), Quote(path)));
  const Shape& shape = array->values.shape();
  if (array->element == wanted.element && shape.dimensions() == wanted.stored.dimensions()) {
    const PrimitiveType type = wanted.stored.element_type();
    if (shape.element_type() == type) return array->values;
    if (shape.element_type() == PrimitiveType::kF32 && type == PrimitiveType::kBF16)
      return ConvertFloats(array->values, type);
  }
  return InvalidArgument("{} must be {}, but {} holds {}{}", wanted.role, wanted.type, Quote(path),
                         DescribeNpy(*array),
                         array->element == NpyElement::kOpaqueByte ? " of no type" : "");
}

absl::StatusOr<std::vector<Literal>> ReadInputs(const HloModule& module,
                                                std::span<const std::string> paths) {
  const std::vector<Shape> parameters = module.ParameterArrays();
  if (paths.size() != parameters.size()) {
    return InvalidArgument("the module takes {} input{}, not {}: {}", parameters.size(),
                           parameters.size() == 1 ? "" : "s", paths.size(),
                           Brief(Shape::Tuple(parameters)));
  }
  std::vector<Literal> inputs;
  for (size_t i = 0; i < paths.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(Literal input,
                             ReadArrayFile(paths[i], {parameters[i], NpyElement::kPlain,
                                                      parameters[i].ToStringWithoutLayout(),
                                                      fmt::format("input {}", i)}));
    inputs.push_back(std::move(input));
  }
  return inputs;
}

absl::Status WriteArrayFile(const std::string& path, NpyArray array) {
  if (array.values.shape().element_type() == PrimitiveType::kBF16) {
    XLA_DEV_ASSIGN_OR_RETURN(array.values, ConvertFloats(array.values, PrimitiveType::kF32));
  }
  XLA_DEV_ASSIGN_OR_RETURN(const std::string file, SerializeAnyNpy(array));
  return ReplaceFile(path, file);
}

std::string ListBriefly(std::vector<std::string> items) {
  constexpr ptrdiff_t kAtEachEnd = 12;
  if (std::ssize(items) > 2 * kAtEachEnd)
    items.insert(items.erase(items.begin() + kAtEachEnd, items.end() - kAtEachEnd), "...");
  return Join(items, ", ");
}

}  // namespace xla_dev
