#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/importers/run.h"
#include "reports/profile/explanation.h"
#include "scenarios/gate/sources/launcher.h"
#include "scenarios/profile/recorder.h"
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
  // The files that the program skipped whole, so that names() lacks their benchmarks, and why.
  virtual std::vector<std::string> left_out() const { return {}; }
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

  // Runs one benchmark under `recorder`, outside any timing. A test's function is called `calls`
  // times. Gives how often the benchmark ran, or 0 if it failed or cannot be recorded.
  virtual absl::StatusOr<int> Record(const std::string& /*name*/,
                                     const profile::Recorder& /*recorder*/, int /*calls*/,
                                     Nanos /*timeout*/) const {
    return 0;
  }
  // The ledger of one step, from a program that keeps its own, as `xla-dev bench` does.
  virtual absl::StatusOr<std::optional<profile::Ledger>> AskForLedger(
      const std::string& /*name*/) const {
    return std::nullopt;
  }
};

// The same command with the recorder in its Python, also if it sets PYTHONPATH through `env`.
Invocation UnderRecorder(Invocation program, const profile::Recorder& recorder);

// One side's command, and where it runs.
struct SideCommand {
  std::string role;    // The start of an error about this side: "--base".
  std::string text;    // As typed.
  std::string folder;  // Empty unless the side has a checkout of its own.
  std::map<std::string, std::string> variables;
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

// With `may_be_broken`, a module that cannot be collected is no error, and has no benchmarks.
absl::StatusOr<std::unique_ptr<Source>> OpenPytestSuite(Invocation program, Launcher& launcher,
                                                        Nanos timeout, bool may_be_broken);

// Where two pytest suites have no name in common, as "old/test_a.py::t" and "new/test_a.py::t",
// takes off the folders or files in which they differ.
void MatchPytestNames(Source& base, Source& candidate);

// What kind of program a command is.
enum class Harness : uint8_t { kBenchmark, kCommand, kPytest };

absl::StatusOr<Harness> ParseHarness(const std::string& name);

TimingOptions DefaultTiming(Harness harness);

// Finds the mistakes that show before anything is built.
absl::Status CheckCommand(Harness harness, const std::string& command);

// Whether the text of a source file looks as if it had benchmarks for this harness.
bool DefinesBenchmarks(Harness harness, const std::string& source);

// `name` is for the one benchmark of a command that is timed whole.
absl::StatusOr<std::unique_ptr<Source>> OpenSource(Harness harness, const SideCommand& command,
                                                   const std::string& name, Launcher& launcher,
                                                   Nanos timeout, bool may_be_broken);

// Opens both sides. A BASE checkout that cannot list its benchmarks gives null and a warning.
absl::StatusOr<Sources> OpenSources(Harness harness, const BothSides<SideCommand>& commands,
                                    Launcher& launcher, Nanos timeout,
                                    std::vector<std::string>& warnings);

// The text of a plug-in for pytest that times asynchronous work whole, as the gate does.
const char* PluginThatWaits();

}  // namespace xla_dev::gate
