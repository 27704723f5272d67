#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "scenarios/gate/sources/launcher.h"
#include "scenarios/worker/timing_options.h"

namespace xla_dev::gate {

// A command that takes Google Benchmark's flags, of whichever version.
class BenchmarkProgram {
 public:
  // Asks it for its benchmarks. `launcher` must outlive it.
  static absl::StatusOr<BenchmarkProgram> Open(const std::string& command, const Launcher& launcher,
                                               Nanos timeout);

  // May include lines that the program printed for other reasons.
  const std::vector<std::string>& names() const { return names_; }
  bool takes_counts() const { return dialect_.counts; }

  struct Measurement {
    StoredRun run;
    std::string crash;   // Empty if it ended well.
    std::string misfit;  // The cause of the crash, if that is how the program uses the library.
    bool timed_out = false;
    Nanos wall = 0;
  };

  // In one fresh process.
  absl::StatusOr<Measurement> Measure(std::span<const std::string> names,
                                      const TimingOptions& timing) const;

  // Some of the lines of names() that are benchmarks, if any is.
  absl::StatusOr<std::vector<std::string>> BenchmarksAmong(std::vector<std::string> lines) const;

  // How many of the first of `names` fit one command line. At least one does.
  static size_t MostThatFit(std::span<const std::string> names);

 private:
  struct Dialect {
    bool counts;       // From 1.8, a minimum time has a unit, or is a count such as "100x".
    bool writes_file;  // Not before 1.1, nor from a container or another host.
  };

  BenchmarkProgram(const Launcher& launcher, Nanos timeout)
      : launcher_(&launcher), timeout_(timeout) {}

  absl::StatusOr<Launcher::Ended> RunListing(const std::optional<std::string>& filter) const;
  absl::Status SeparateNamesFromChatter();
  absl::StatusOr<Measurement> MeasureMatching(const std::string& filter,
                                              const TimingOptions& timing) const;

  std::vector<std::string> WordsFor(const TimingOptions& timing) const;

  const Launcher* launcher_;
  Nanos timeout_;  // Of a listing.
  std::string executable_;
  std::vector<std::string> words_;
  Dialect dialect_{};
  std::vector<std::string> names_;
  std::vector<std::string> chatter_;  // What it prints even when it lists no benchmark.
};

}  // namespace xla_dev::gate
