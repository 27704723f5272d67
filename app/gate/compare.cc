#include <future>

#include "app/commands.h"
#include "app/gate/judging.h"
#include "reports/gate/comparison_report.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

constexpr const char* kCompareExamples = R"(Examples:
  xla-dev compare before/ after/
      Judges by the spread between the runs in each folder.
  xla-dev compare old.json new.json --threshold 25%
      One process a side proves little, so it exits with 1 only past a threshold that you give.
  xla-dev compare gate.json
      Gives a gate's verdict again, from the samples in its report.)";

struct CompareFlags {
  std::string base;  // Without `candidate`, a report that has both sides.
  std::optional<std::string> candidate;
  JudgingOptions judging;
};

absl::StatusOr<StoredComparison> ReadSides(const CompareFlags& flags, const Outputs& outputs) {
  if (!flags.candidate) return ReadComparison(flags.base);
  auto reading = std::async(ReadRuns, *flags.candidate);
  XLA_DEV_ASSIGN_OR_RETURN(StoredRuns base, ReadRuns(flags.base));
  XLA_DEV_ASSIGN_OR_RETURN(StoredRuns candidate, reading.get());
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(base.files));
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(candidate.files));

  return StoredComparison{Collate(std::move(base), std::move(candidate))};
}

absl::StatusOr<int> Compare(const CompareFlags& flags) {
  ReleaseStopSignals();
  const JudgingOptions& options = flags.judging;
  XLA_DEV_ASSIGN_OR_RETURN(const Filter filter, Filter::Compile(options.filter));
  XLA_DEV_RETURN_IF_ERROR(MakePolicy(options).status());
  XLA_DEV_ASSIGN_OR_RETURN(
      const Outputs outputs,
      ChooseComparisonOutputs("compare", options, {flags.base, flags.candidate.value_or("")}));

  XLA_DEV_ASSIGN_OR_RETURN(StoredComparison stored, ReadSides(flags, outputs));
  XLA_DEV_ASSIGN_OR_RETURN(const Policy policy, MakePolicy(options, stored.policy));
  GateSamples& samples = stored.samples;
  // A stored policy was checked against names that a filter may have dropped since.
  if (flags.candidate || options.policy) {
    std::vector<BenchmarkId> ids;
    for (const BenchmarkSamples& benchmark : samples.benchmarks) ids.push_back(benchmark.id);
    XLA_DEV_RETURN_IF_ERROR(policy.CheckPatterns(ids, samples.warnings));
  }
  const size_t dropped = std::erase_if(
      samples.benchmarks, [&](const BenchmarkSamples& one) { return !filter.Keeps(one.id.name); });
  if (dropped > 0 && samples.benchmarks.empty()) {
    return InvalidArgument("--filter {} matches no benchmark", Quote(options.filter));
  }
  return Conclude("compare", std::move(samples), policy, options, outputs);
}

}  // namespace

Command CompareCommand(const Arguments& arguments) {
  const auto flags =
      std::make_shared<CompareFlags>(CompareFlags{.judging = {.command_line = arguments}});
  return {
      "compare", "Tell from stored reports whether benchmarks became slower",
      WithJudgingFlags(
          flags->judging,
          {
              {"base", "BASE", &flags->base,
               "A report or a folder of runs from before the change; or, alone, a report of gate",
               /*required=*/true},
              {"new", "NEW", &flags->candidate,
               "A report or a folder of runs from after the change"},
              OutFlag(flags->judging.outs),
          }),
      kCompareExamples, [flags] { return Compare(*flags); }};
}

}  // namespace xla_dev::gate
