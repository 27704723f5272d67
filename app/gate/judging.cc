#include "app/gate/judging.h"

#include <algorithm>

#include "app/cli/console.h"
#include "app/cli/outputs.h"
#include "reports/gate/comparison_report.h"
#include "scenarios/worker/environment.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev::gate {

absl::StatusOr<Policy> MakePolicy(const JudgingOptions& options, PolicySource earlier) {
  if (options.policy) {
    XLA_DEV_ASSIGN_OR_RETURN(earlier.file, ReadPolicyFile(*options.policy));
  }
  if (options.threshold) earlier.threshold = options.threshold;
  if (!options.allow_missing.empty()) earlier.allow_missing = options.allow_missing;
  earlier.strict = earlier.strict || options.strict;
  return Policy::Create(std::move(earlier));
}

absl::StatusOr<Outputs> ChooseComparisonOutputs(const std::string& kind,
                                                const JudgingOptions& options,
                                                std::vector<std::string> inputs,
                                                const std::string& default_folder) {
  Outputs outputs(kind);
  XLA_DEV_RETURN_IF_ERROR(outputs.AddByExtension(options.outs));
  // A gate's samples exist nowhere else, so they are always saved.
  if (kind == kGateKind) outputs.AlwaysKeepJson(default_folder);
  if (options.policy) inputs.push_back(*options.policy);
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(inputs));
  return outputs;
}

int Conclude(const std::string& kind, GateSamples samples, const Policy& policy,
             const JudgingOptions& options, const Outputs& outputs) {
  absl::StatusOr<Judgement> judged = Judge(samples, policy);
  if (!judged.ok()) return Complain(judged.status(), kExitUsage);
  RunContext context = DescribeRun(kind, options.command_line);
  context.complete = !samples.interrupted;
  context.platform = PlatformOf(samples);
  const bool is_empty = std::ranges::all_of(samples.benchmarks, [](const BenchmarkSamples& one) {
    return one.base.empty() && one.candidate.empty();
  });
  const std::vector<std::string> problems = judged->problems;
  const int status =
      Publish({ComparisonReport{context, std::move(samples), policy.source(), *std::move(judged)}},
              is_empty ? outputs.WithoutExistingFiles() : outputs);
  for (const std::string& problem : problems) Complain(problem, kExitUsage);
  return status;
}

FlagTarget SharedFilePatterns(std::vector<Filter>* patterns) {
  const auto store = [patterns](const std::string& pattern) -> absl::Status {
    if (pattern.empty()) return InvalidArgument("it is empty");
    XLA_DEV_ASSIGN_OR_RETURN(patterns->emplace_back(), Filter::Compile(pattern, "pattern"));
    return absl::OkStatus();
  };
  return FlagTarget(store, /*may_repeat=*/true);
}

std::vector<Flag> WithJudgingFlags(JudgingOptions& options, std::vector<Flag> flags) {
  flags.insert(flags.end(),
               {{"--filter", "REGEX", &options.filter,
                 "Judge only the benchmarks whose names match; a leading - excludes them"},
                {"--threshold", "N%", &options.threshold,
                 "The smallest slowdown that is a regression (default: 5%)"},
                {"--policy", "FILE", &options.policy,
                 "Thresholds, metrics, floors and ceilings for benchmarks by name"},
                {"--allow-missing", "REGEX", &options.allow_missing,
                 "Benchmarks that may be missing, skipped or failing in NEW; may repeat"},
                {"--strict", "", &options.strict,
                 "Exit with 3 if any benchmark is undecided, even one that does not look slower"}});
  return flags;
}

}  // namespace xla_dev::gate
