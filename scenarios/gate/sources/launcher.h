#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "system/output_file.h"
#include "system/subprocess.h"
#include "system/supervisors.h"
#include "xla_dev/base/clock.h"

namespace xla_dev::gate {

// A command that is ready to run.
struct Invocation {
  // `folder` is where it runs, and empty for the current one.
  static absl::StatusOr<Invocation> Parse(const std::string& command, const std::string& folder);

  Invocation With(const std::vector<std::string>& more_words) const;

  std::string executable;
  std::vector<std::string> words;
  std::string folder;
  std::map<std::string, std::string> variables;  // Added to those of this process.
};

// Runs other people's programs, one at a time and within a budget. No process outlives the program
// that started it.
class Launcher {
 public:
  struct Ended {
    absl::Status status;    // How the program ended. A timeout is DeadlineExceeded.
    ProcessEnding process;  // Zeros if the launcher had to end it.
    std::string out;        // Of very long output, only the beginning and the end are kept.
    std::string errors;
    std::optional<std::string> file;  // What the program wrote to file_path().
    Nanos wall = 0;                   // Includes starting the program and noticing its end.
    ProcessUsage usage;               // Only Time fills this in.

    // The status, and the last line on standard error.
    std::string Describe() const;
  };

  // A `budget` of 0 means no limit.
  static absl::StatusOr<Launcher> Create(Nanos budget);

  // Cancelled once the budget has ended or a stop signal has come.
  absl::StatusOr<Ended> Run(const Invocation& program, Nanos timeout) {
    return RunWithoutPause(program, timeout, /*stopwatch=*/nullptr);
  }
  // As Run, under a stopwatch. Standard output is thrown away, since reading it would take time.
  absl::StatusOr<Ended> Time(const Invocation& program, Nanos timeout);

  void LiftBudget() { deadline_ = std::numeric_limits<Nanos>::max(); }

  // The files that were read by the programs that `work` runs. Their times mean nothing.
  absl::StatusOr<std::set<std::string>> Trace(absl::FunctionRef<absl::Status()> work);

  // The names of the processes that programs left running when they ended.
  const std::set<std::string>& killed() const { return killed_; }

  // A path in the launcher's temporary folder.
  std::string PathOf(std::string_view name) const { return folder_->PathOf(name); }
  // As PathOf, with a number after the name that makes it differ from every earlier one.
  std::string NewPath(const std::string& name) { return PathOf(name + std::to_string(++paths_)); }
  std::string file_path() const { return PathOf("report.json"); }

 private:
  Launcher(std::unique_ptr<TemporaryFolder> folder, Nanos deadline)
      : folder_(std::move(folder)), deadline_(deadline) {}

  absl::StatusOr<Ended> RunWithoutPause(const Invocation& program, Nanos timeout,
                                        const Stopwatch* stopwatch);
  absl::StatusOr<std::unique_ptr<Subprocess>> Start(const Invocation& program,
                                                    const Subprocess::Capture& capture,
                                                    const Stopwatch* stopwatch) const;
  absl::StatusOr<Ended> RunOnce(const Invocation& program, Nanos timeout,
                                const Stopwatch* stopwatch) const;

  Orphans orphans_;
  std::unique_ptr<TemporaryFolder> folder_;
  Nanos deadline_;
  std::optional<FileTracer> tracer_;  // Set only during Trace.
  std::set<std::string> killed_;
  int paths_ = 0;
};

}  // namespace xla_dev::gate
