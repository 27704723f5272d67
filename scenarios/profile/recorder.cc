#include "scenarios/profile/recorder.h"

#include <array>
#include <filesystem>

#include "system/command_line.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::profile {
namespace {

// Each file's path in the folder, and its text.
constexpr auto kShimFiles = std::to_array<std::pair<const char*, const char*>>({
#include "scenarios/profile/shim.inc"
});

}  // namespace

absl::StatusOr<Recorder> Recorder::Create(Options options) {
  XLA_DEV_ASSIGN_OR_RETURN(auto folder, TemporaryFolder::Create());
  if (folder->PathOf("").find(':') != std::string::npos)
    return InvalidArgument(
        "PYTHONPATH cannot hold a folder with a colon in its path; set TMPDIR to another");
  std::error_code ignored;
  for (const char* name : {"xla_dev_shim", "records"})
    std::filesystem::create_directory(folder->PathOf(name), ignored);
  for (const auto& [name, text] : kShimFiles)
    XLA_DEV_RETURN_IF_ERROR(ReplaceFile(folder->PathOf(name), text));
  return Recorder(std::move(options), std::move(folder));
}

std::string Recorder::folder() const {
  return std::filesystem::path(folder_->PathOf("")).parent_path();
}

std::map<std::string, std::string> Recorder::Variables() const {
  const std::string path = VariableOrEmpty("PYTHONPATH");
  return {{"PYTHONPATH", folder() + (path.empty() ? "" : ":" + path)},
          {"XLA_DEV_PROFILE_MODE", options_.only_counts ? "counts" : "hooks"},
          {"XLA_DEV_PROFILE_SAVE", options_.save_folder},
          {"XLA_DEV_PROFILE_OWN", Join(options_.own_packages, " ")}};
}

absl::StatusOr<std::vector<Recording>> Recorder::ReadRecordings() const {
  std::vector<Recording> recordings;
  std::error_code ignored;
  for (const auto& file :
       std::filesystem::directory_iterator(folder_->PathOf("records"), ignored)) {
    if (!file.path().string().ends_with("record.json")) continue;
    XLA_DEV_ASSIGN_OR_RETURN(const std::string text, ReadFile(file.path(), 256 * kMiB));
    XLA_DEV_ASSIGN_OR_RETURN(recordings.emplace_back(), ParseRecording(text));
    recordings.back().own_packages = options_.own_packages;
  }
  return recordings;
}

std::string Recorder::ReadError() const { return ReadSystemFile(folder_->PathOf("error")); }

}  // namespace xla_dev::profile
