#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "scenarios/gate/sources/launcher.h"
#include "scenarios/worker/messages.h"

namespace xla_dev::gate {

using Names = std::span<const std::string>;

// A program whose benchmarks the gate can run by name.
class Source {
 public:
  struct Measurement {
    StoredRun run;
    std::string crash;   // Empty if the process ended well.
    std::string misfit;  // Why no process of this program can be gated, if this process shows that.
    bool timed_out = false;
    Nanos wall = 0;
  };

  virtual ~Source() = default;

  // May include lines that the program printed for other reasons.
  virtual std::vector<std::string> names() const = 0;
  // Picks real benchmarks from these lines of names(): at least one, if there is any.
  virtual absl::StatusOr<std::vector<std::string>> BenchmarksAmong(
      std::vector<std::string> lines) const {
    return lines;
  }

  // How many of the first of `names` one process can be given. At least one.
  virtual size_t MostThatFit(Names names) const { return names.size(); }
  // Whether the program follows TimingOptions::iterations.
  virtual bool takes_counts() const { return false; }

  // Runs the benchmarks in a fresh process.
  virtual absl::StatusOr<Measurement> Measure(Names names, const TimingOptions& timing) const = 0;
};

// One side's command, and where it runs.
struct SideCommand {
  std::string role;    // The start of an error about this side: "--base".
  std::string text;    // As typed.
  std::string folder;  // Empty unless the side has a checkout of its own.
};

template <typename T>
struct BothSides {
  T base;
  T candidate;
};

using Sources = BothSides<std::unique_ptr<Source>>;

// Makes sure that this is a Google Benchmark program, and lists its benchmarks. `launcher` must
// outlive the source.
absl::StatusOr<std::unique_ptr<Source>> OpenGoogleBenchmark(Invocation program, Launcher& launcher,
                                                            Nanos timeout);

}  // namespace xla_dev::gate
