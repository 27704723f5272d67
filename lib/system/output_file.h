#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace xla_dev {

// Where a chain of symbolic links ends, even if nothing is there.
std::filesystem::path FollowLinks(std::filesystem::path path);

bool IsOpenAs(const std::string& path, int fd);
// Whether `path` stands for a descriptor, as /dev/stdout does, or is where standard output or error
// goes.
bool IsOpenStream(const std::string& path);

// Whether ReplaceFile would destroy contents that `path` has now.
bool HasContentsToLose(const std::string& path);

// Whether ReplaceFile could write `path` now. Leaves the path as it was.
absl::Status CheckWritable(const std::string& path);

// Readers see the old contents or the new, never a part. Follows symbolic links, and writes
// straight into a device, a pipe or an open stream, which may be somebody's log.
absl::Status ReplaceFile(const std::string& path, std::string_view contents);

// Replaces several files together, or none of them.
class StagedFiles {
 public:
  StagedFiles() = default;
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  // Removes what was written and not committed.
  ~StagedFiles();

  // Where to write what is meant for `path`. A device or a stream is written straight into.
  std::string Stage(const std::string& path);
  absl::Status Commit();

 private:
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> moves_;
};

absl::Status AppendToFile(const std::string& path, std::string_view contents);

absl::Status WriteAll(int fd, std::string_view contents);

// Removes the folder with all that is in it, even subfolders that a build has made read-only.
void RemoveFolder(const std::filesystem::path& folder);

// A private folder among the temporary files, which removes itself.
class TemporaryFolder {
 public:
  static absl::StatusOr<std::unique_ptr<TemporaryFolder>> Create();

  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string PathOf(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}

  const std::string path_;
};

}  // namespace xla_dev
