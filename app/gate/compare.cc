#include <future>

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "reports/gate/comparison_report.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

absl::StatusOr<StoredComparison> ReadSides(const CompareCommand& command, const Outputs& outputs) {
  if (!command.candidate) return ReadComparison(command.base);
  auto reading = std::async(ReadRuns, *command.candidate);
  ASSIGN_OR_RETURN(StoredRuns base, ReadRuns(command.base));
  ASSIGN_OR_RETURN(StoredRuns candidate, reading.get());
  RETURN_IF_ERROR(outputs.Check(base.files));
  RETURN_IF_ERROR(outputs.Check(candidate.files));

  return StoredComparison{Collate(std::move(base), std::move(candidate))};
}

absl::StatusOr<int> Compare(const CompareCommand& command) {
  const JudgingOptions& options = command.judging;
  ASSIGN_OR_RETURN(const Filter filter, Filter::Compile(options.filter));
  RETURN_IF_ERROR(MakePolicy(options).status());
  ASSIGN_OR_RETURN(
      const Outputs outputs,
      ChooseComparisonOutputs("compare", options, {command.base, command.candidate.value_or("")}));

  ASSIGN_OR_RETURN(StoredComparison stored, ReadSides(command, outputs));
  ASSIGN_OR_RETURN(const Policy policy, MakePolicy(options, stored.policy));
  GateSamples& samples = stored.samples;
  // A stored policy was checked against names that a filter may have dropped since.
  if (command.candidate || options.policy) {
    std::vector<BenchmarkId> ids;
    for (const BenchmarkSamples& benchmark : samples.benchmarks) ids.push_back(benchmark.id);
    RETURN_IF_ERROR(policy.CheckPatterns(ids, samples.warnings));
  }
  const size_t dropped = std::erase_if(
      samples.benchmarks, [&](const BenchmarkSamples& one) { return !filter.Keeps(one.id.name); });
  if (dropped > 0 && samples.benchmarks.empty()) {
    return InvalidArgument("--filter {} matches no benchmark", Quote(options.filter));
  }
  return Conclude("compare", std::move(samples), policy, options, outputs);
}

}  // namespace

int Run(const CompareCommand& command) {
  ReleaseStopSignals();
  return ExitCodeOf(Compare(command));
}

}  // namespace xla_dev
