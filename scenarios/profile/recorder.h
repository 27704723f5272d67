#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scenarios/profile/recording.h"
#include "system/output_file.h"

namespace xla_dev::profile {

// The shim in a temporary folder. A command that runs with `Variables` records into that folder.
class Recorder {
 public:
  struct Options {
    bool only_counts = false;  // Records `Recording::counts` exactly, and no times.
    std::string save_folder;   // Where the shim may write programs with their data.
    // Installed packages whose lines count as the user's, because they are the code under test.
    std::vector<std::string> own_packages;
  };

  static absl::StatusOr<Recorder> Create(Options options);

  // The folder that has to come first on PYTHONPATH.
  std::string folder() const;
  std::map<std::string, std::string> Variables() const;

  // One for each process that imported JAX. Their windows last as long as this object.
  absl::StatusOr<std::vector<Recording>> ReadRecordings() const;
  // Why the shim could not start in some process, if it could not.
  std::string ReadError() const;

 private:
  Recorder(Options options, std::unique_ptr<TemporaryFolder> folder)
      : options_(std::move(options)), folder_(std::move(folder)) {}

  Options options_;
  std::unique_ptr<TemporaryFolder> folder_;
};

}  // namespace xla_dev::profile
