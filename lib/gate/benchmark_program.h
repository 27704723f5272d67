#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "gate/launcher.h"
#include "measure/protocol.h"
#include "reports/compare/run.h"

namespace xla_dev {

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
    std::string crash;  // Empty if it ended well.
    bool timed_out = false;
    Nanos wall = 0;
  };

  // In one fresh process.
  absl::StatusOr<Measurement> Measure(std::span<const std::string> names,
                                      const Pacing& pacing) const;

  // How many of the first of `names` fit one command line. At least one does.
  static size_t MostThatFit(std::span<const std::string> names);

 private:
  struct Dialect {
    bool counts;       // From 1.8, a minimum time has a unit, or is a count such as "100x".
    bool writes_file;  // Not before 1.1, nor from a container or another host.
  };

  explicit BenchmarkProgram(const Launcher& launcher) : launcher_(&launcher) {}

  std::vector<std::string> WordsFor(const Pacing& pacing) const;

  const Launcher* launcher_;
  std::string executable_;
  std::vector<std::string> words_;
  Dialect dialect_{};
  std::vector<std::string> names_;
};

}  // namespace xla_dev
