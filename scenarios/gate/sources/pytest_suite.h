#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/gate/sources/source.h"

namespace xla_dev::gate {

// A command that runs pytest, whose tests with the fixture `benchmark` are the benchmarks. They are
// named by pytest's node IDs.
class PytestSuite final : public Source {
 public:
  // With `may_be_broken`, a module that cannot be collected is no error, and has no benchmarks.
  static absl::StatusOr<std::unique_ptr<Source>> Open(Invocation program, Launcher& launcher,
                                                      Nanos timeout, bool may_be_broken);

  // Where the two suites have no name in common, as "old/test_a.py::t" and "new/test_a.py::t",
  // takes off the folders or files in which they differ.
  static void MatchNames(PytestSuite& base, PytestSuite& candidate);

  std::vector<std::string> names() const override { return NamesWithout(prefix_); }
  absl::StatusOr<Measurement> Measure(Names names, const TimingOptions& timing) const override;

 private:
  // A line from pytest_plugin.py.
  struct Answer {
    std::string kind;
    std::string name;
    std::string message;
  };
  struct Outcome {
    // Whether pytest exited with 1 for a test or a module that it named.
    bool ExplainsFailure() const;

    Launcher::Ended ended;
    std::vector<Answer> answers;
  };

  PytestSuite(Invocation program, Launcher& launcher)
      : program_(std::move(program)), launcher_(launcher) {}

  absl::StatusOr<Outcome> RunPytest(const std::vector<std::string>& flags, Nanos timeout) const;
  absl::Status List(Nanos timeout, bool may_be_broken);
  std::vector<std::string> NamesWithout(const std::string& prefix) const;
  // The paths that every node ID begins with, shortest first.
  std::vector<std::string> CommonPrefixes() const;

  const Invocation program_;
  Launcher& launcher_;
  std::vector<std::string> node_ids_;
  std::string prefix_;  // What every node ID begins with, and the names leave out.
};

}  // namespace xla_dev::gate
