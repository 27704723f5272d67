#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/cli/flag_values.h"
#include "app/gate/judging.h"
#include "scenarios/gate/bisect/search.h"

namespace xla_dev::gate {

struct BisectFlags {
  Harness ChosenHarness() const {
    return harness.value_or(command.empty() ? Harness::kBenchmark : Harness::kCommand);
  }

  std::optional<std::string> releases;
  std::vector<std::string> pythons;
  std::optional<std::string> commits;
  std::optional<std::string> build;
  std::vector<Filter> may_share;
  std::vector<std::string> command;
  std::optional<std::string> run;
  std::optional<std::string> program;
  std::optional<Harness> harness;
  std::string filter;
  std::optional<std::string> threshold;
  TimingFlags timing;
  std::optional<Nanos> timeout;
  std::optional<std::string> save;
  bool cleans = false;
  std::vector<std::string> outs;
  Arguments command_line;
};

// Each of these fills in `report`. After an error, it has the steps that were found before it.
absl::Status BisectReleases(const BisectFlags& flags, SearchOptions options, BisectReport& report);
absl::Status BisectCommits(const BisectFlags& flags, SearchOptions options, BisectReport& report);

}  // namespace xla_dev::gate
