#include "scenarios/workloads/input_files.h"

#include <algorithm>
#include <filesystem>

#include "xla_dev/base/files.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/shape/npy.h"

namespace xla_dev {
namespace {

absl::StatusOr<Literal> ReadInput(const std::string& path, size_t number, const Shape& parameter) {
  // The file and its array are in memory together. A pipe may have no end.
  int64_t limit = ReadHostResources().available_memory / 2;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    limit = std::min(limit, 8 * parameter.element_count() + 64 * kMiB);
  }
  XLA_DEV_ASSIGN_OR_RETURN(const std::string file, ReadFile(path, limit));
  absl::StatusOr<Literal> array = ParseNpy(file);
  XLA_DEV_RETURN_IF_ERROR(Annotate(array.status(), Quote(path)));
  const Shape& shape = array->shape();
  if (shape.IsCompatibleWith(parameter)) return array;
  if (shape.dimensions() == parameter.dimensions() && shape.element_type() == PrimitiveType::kF32 &&
      parameter.element_type() == PrimitiveType::kBF16) {
    return ConvertFloats(*array, PrimitiveType::kBF16);
  }
  return InvalidArgument("input {} must be {}, but {} holds {}", number,
                         parameter.ToStringWithoutLayout(), Quote(path),
                         shape.ToStringWithoutLayout());
}

}  // namespace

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
    XLA_DEV_ASSIGN_OR_RETURN(Literal input, ReadInput(paths[i], i, parameters[i]));
    inputs.push_back(std::move(input));
  }
  return inputs;
}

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

}  // namespace xla_dev
