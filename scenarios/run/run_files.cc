#include <filesystem>

#include <re2/re2.h>

#include "scenarios/run/device_run.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/shape/element.h"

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

std::string Preview(const Literal& array) {
  constexpr int64_t kShown = 4;
  const PrimitiveType type = array.shape().element_type();
  std::vector<std::string> parts;
  for (int64_t i = 0; i < std::min(array.shape().element_count(), kShown); ++i) {
    parts.push_back(FormatElement(type, LoadElement(array.bytes().data(), ByteWidth(type), i)));
  }
  if (array.shape().element_count() > kShown) parts.emplace_back("...");
  return Join(parts, ", ");
}

}  // namespace xla_dev::run
