#include <algorithm>
#include <filesystem>

#include <re2/re2.h>

#include "scenarios/run/device_run.h"
#include "system/output_file.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/shape/element.h"
#include "xla_dev/shape/npy.h"

namespace xla_dev::run {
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

absl::StatusOr<std::vector<std::string>> PrepareOutputs(const std::string& folder, size_t count) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return InvalidArgument("cannot make the folder {}: {}", Quote(folder), error.message());
  }
  std::vector<std::string> paths;
  for (size_t i = 0; i < count; ++i) {
    paths.push_back(std::filesystem::path(folder == "." ? "" : folder) /
                    fmt::format("out{}.npy", i));
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    size_t number = 0;
    if (!RE2::FullMatch(entry.path().filename().string(), R"(out(\d+)\.npy)", &number) ||
        number < count)
      continue;
    return InvalidArgument(
        "{} is left from a run with more outputs, and could be taken for one of this run's {}; "
        "remove it, or choose another --output-dir",
        Quote(entry.path().string()), count);
  }
  return paths;
}

absl::Status WriteOutput(const std::string& path, const Literal& array) {
  const bool widens = array.shape().element_type() == PrimitiveType::kBF16;
  XLA_DEV_ASSIGN_OR_RETURN(const Literal written,
                           widens ? ConvertFloats(array, PrimitiveType::kF32) : array);
  XLA_DEV_ASSIGN_OR_RETURN(const std::string file, SerializeNpy(written));
  return ReplaceFile(path, file);
}

}  // namespace xla_dev::run
