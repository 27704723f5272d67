#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "system/output_file.h"
#include "system/subprocess.h"
#include "xla_dev/base/clock.h"

namespace xla_dev::gate {

// Runs other people's programs, one at a time and within a budget. Nothing that one starts outlives
// it.
class Launcher {
 public:
  struct Ended {
    absl::Status status;    // How it ended, which may be by outlasting its timeout.
    ProcessEnding process;  // Zeros if the launcher had to end it.
    std::string out;        // Of a flood, only the beginning and the end are kept.
    std::string errors;
    std::optional<std::string> file;  // What it wrote to file_path().
    Nanos wall = 0;

    // The status, and the last thing that it said.
    std::string Describe() const;
  };

  // A `budget` of 0 is none.
  static absl::StatusOr<Launcher> Create(Nanos budget);

  // Cancelled once the budget has ended or a stop signal has come.
  absl::StatusOr<Ended> Run(const std::string& executable, const std::vector<std::string>& words,
                            Nanos timeout) const;

  std::string file_path() const { return folder_->PathOf("report.json"); }

 private:
  Launcher(std::unique_ptr<TemporaryFolder> folder, Nanos deadline)
      : folder_(std::move(folder)), deadline_(deadline) {}

  absl::StatusOr<Ended> RunOnce(const std::string& executable,
                                const std::vector<std::string>& words, Nanos timeout) const;

  Orphans orphans_;
  std::unique_ptr<TemporaryFolder> folder_;
  Nanos deadline_;
};

}  // namespace xla_dev::gate
