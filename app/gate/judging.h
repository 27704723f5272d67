#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "app/cli/outputs.h"
#include "reports/gate/samples.h"
#include "reports/policy/policy.h"

// What `gate`, `compare`, `history` and `bisect` share.
namespace xla_dev::gate {

struct JudgingOptions {
  std::string filter;
  std::optional<std::string> threshold;
  std::optional<std::string> policy;
  std::vector<std::string> allow_missing;
  bool strict = false;
  std::vector<std::string> outs;
  std::vector<std::string> command_line;
};

// A setting in `options` replaces the same setting in `earlier`.
absl::StatusOr<Policy> MakePolicy(const JudgingOptions& options, PolicySource earlier = {});

// Unless --out names a JSON file, a gate saves one in `default_folder`, or in the current folder.
absl::StatusOr<Outputs> ChooseComparisonOutputs(const std::string& kind,
                                                const JudgingOptions& options,
                                                std::vector<std::string> inputs,
                                                const std::string& default_folder = "");

// Judges, reports, and returns the exit code.
int Conclude(const std::string& kind, GateSamples samples, const Policy& policy,
             const JudgingOptions& options, const Outputs& outputs);

// The value of --allow-shared.
FlagTarget SharedFilePatterns(std::vector<Filter>* patterns);

std::vector<Flag> WithJudgingFlags(JudgingOptions& options, std::vector<Flag> flags);

}  // namespace xla_dev::gate
