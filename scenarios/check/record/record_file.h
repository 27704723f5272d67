#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "scenarios/check/record/node_record.h"
#include "xla_dev/base/files.h"

namespace xla_dev::check {

std::string RenderRecord(const NodeRecord& record);
// Also reads the counters that 0.2.0 kept.
absl::StatusOr<NodeRecord> ParseRecord(const std::string& text);

// Where a node's record is kept. Its errors name the file.
class RecordFile {
 public:
  // Without `path`, the record is in the system's or the user's folder for state, one for each
  // `root`.
  RecordFile(const std::optional<std::string>& path, const std::string& root);

  // False if the path is /dev/null.
  bool is_kept() const { return path_ != "/dev/null"; }
  const std::string& path() const { return path_; }

  // Gives an empty record if there is no file yet. The error is DataLoss if the file is damaged, or
  // if another user could have written it.
  absl::StatusOr<NodeRecord> Load() const;

  // Keeps other checks from saving, for as long as this object lasts.
  absl::Status Lock();

  // Save and SetAside need the lock. A process that is killed leaves the old record or the new one.
  absl::Status Save(const NodeRecord& record) const;
  // Gives the file another name, so that a new record can begin and nothing is lost.
  absl::Status SetAside() const;

 private:
  std::string LockPath() const;

  std::string path_;
  std::string earlier_path_;  // Where 0.2.0 kept it. Empty unless `path_` is the default.
  UniqueFd lock_;
};

}  // namespace xla_dev::check
