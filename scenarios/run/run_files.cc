#include <algorithm>
#include <filesystem>

#include <re2/re2.h>

#include "scenarios/run/program_run.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::run {
namespace {

// Beside arg0.npy, out0.npy is what a program must give for those inputs. So it may be written
// once, from those very inputs, and never replaced.
absl::Status CheckNoSavedCase(const std::filesystem::path& folder,
                              std::span<const std::string> input_files) {
  std::error_code error;
  const auto argument = [&](size_t i) { return folder / fmt::format("arg{}.npy", i); };
  if (!std::filesystem::exists(argument(0), error)) return absl::OkStatus();
  bool has_those_inputs = !input_files.empty();
  for (size_t i = 0; i < input_files.size(); ++i)
    has_those_inputs &= std::filesystem::equivalent(input_files[i], argument(i), error);
  if (has_those_inputs && !std::filesystem::exists(folder / "out0.npy", error))
    return absl::OkStatus();
  return InvalidArgument(
      "{} has arg0.npy, so its outN.npy are the results that are expected for those inputs; choose "
      "another --output-dir. To run on those inputs, name the folder in place of its program",
      Quote(folder.string()));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> PrepareOutputs(const std::string& folder, size_t count,
                                                        std::span<const std::string> input_files) {
  XLA_DEV_RETURN_IF_ERROR(CheckNoSavedCase(folder, input_files));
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

}  // namespace xla_dev::run
