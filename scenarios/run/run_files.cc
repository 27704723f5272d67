#include <filesystem>

#include <re2/re2.h>

#include "scenarios/run/device_run.h"
#include "system/output_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/shape/npy.h"

namespace xla_dev::run {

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
