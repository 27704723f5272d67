#include <filesystem>
#include <future>

#include "app/commands.h"
#include "app/gate/judging.h"
#include "reports/gate/comparison_report.h"
#include "reports/input/report_file.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

constexpr const char* kCompareExamples = R"(Examples:
  xla-dev compare before/ after/
      Judges by the spread between the runs in each folder.
  xla-dev compare old.json new.json --threshold 25%
      One run of each side proves little, so only a slowdown past the threshold that you give fails.
  xla-dev compare before.json after.json
      Of two reports of profile, says which lines account for the difference.
  xla-dev compare gate.json
      Gives a gate's verdict again, from the samples in its report.
  xla-dev compare shard-*.json --out gate.json
      Merges the reports of gate --shard, and fails if one is absent.)";

struct CompareFlags {
  std::vector<std::string> paths;
  JudgingOptions judging;
};

absl::StatusOr<StoredComparison> ReadGateReports(const CompareFlags& flags,
                                                 const Outputs& outputs) {
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<StoredComparison> shards, ReadComparisons(flags.paths));
  for (const StoredComparison& shard : shards) XLA_DEV_RETURN_IF_ERROR(outputs.Check({shard.file}));
  return MergeShards(std::move(shards));
}

// Nothing if the path is not a report of `profile`. Its own reader then says what is wrong with it.
absl::StatusOr<std::optional<profile::ProfileReport>> ReadProfile(const std::string& path) {
  // Reading a pipe would empty it, and a profile's report is never large.
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error) ||
      std::filesystem::file_size(path, error) > 8 * kMiB)
    return std::nullopt;
  const absl::StatusOr<ReportFile> file = ReportFile::ReadOne({path});
  if (!file.ok() || file->first().kind != profile::kProfileKind) return std::nullopt;
  absl::StatusOr<std::vector<AnyReport>> reports = ParseReports(file->first());
  XLA_DEV_RETURN_IF_ERROR(Annotate(reports.status(), Quote(path)));
  return std::get<profile::ProfileReport>(reports->front().body);
}

// Two paths are BASE and NEW, unless they are the two shards of a gate.
absl::StatusOr<StoredComparison> ReadSides(const CompareFlags& flags, const Outputs& outputs) {
  if (flags.paths.size() != 2) return ReadGateReports(flags, outputs);
  XLA_DEV_ASSIGN_OR_RETURN(const auto before, ReadProfile(flags.paths[0]));
  XLA_DEV_ASSIGN_OR_RETURN(const auto after, ReadProfile(flags.paths[1]));
  if (before && after) return StoredComparison{Collate(*before, *after)};
  if (before || after)
    return InvalidArgument("a report of profile can be compared only with another");
  auto reading = std::async(ReadRuns, flags.paths[1]);
  absl::StatusOr<StoredRuns> base = ReadRuns(flags.paths[0]);
  absl::StatusOr<StoredRuns> candidate = reading.get();
  if (absl::IsFailedPrecondition(base.status()) && absl::IsFailedPrecondition(candidate.status()))
    return ReadGateReports(flags, outputs);
  for (const absl::StatusOr<StoredRuns>* side : {&base, &candidate}) {
    XLA_DEV_RETURN_IF_ERROR(side->status());
    XLA_DEV_RETURN_IF_ERROR(outputs.Check((*side)->files.paths));
  }
  return StoredComparison{Collate(*std::move(base), *std::move(candidate))};
}

absl::StatusOr<int> Compare(const CompareFlags& flags) {
  ReleaseStopSignals();
  const JudgingOptions& options = flags.judging;
  XLA_DEV_ASSIGN_OR_RETURN(const Filter filter, Filter::Compile(options.filter));
  XLA_DEV_RETURN_IF_ERROR(MakePolicy(options).status());
  XLA_DEV_ASSIGN_OR_RETURN(const Outputs outputs,
                           ChooseComparisonOutputs(kCompareKind, options, flags.paths));

  XLA_DEV_ASSIGN_OR_RETURN(StoredComparison stored, ReadSides(flags, outputs));
  XLA_DEV_ASSIGN_OR_RETURN(const Policy policy, MakePolicy(options, stored.policy));
  GateSamples& samples = stored.samples;
  // A stored policy was checked against names that a filter may have dropped since.
  if (stored.file.empty() || options.policy) {
    std::vector<BenchmarkId> ids;
    for (const BenchmarkSamples& benchmark : samples.benchmarks) ids.push_back(benchmark.id);
    XLA_DEV_RETURN_IF_ERROR(policy.CheckPatterns(ids, samples.warnings));
  }
  const size_t dropped = std::erase_if(
      samples.benchmarks, [&](const BenchmarkSamples& one) { return !filter.Keeps(one.id.name); });
  if (dropped > 0 && samples.benchmarks.empty()) {
    return InvalidArgument("--filter {} matches no benchmark", Quote(options.filter));
  }
  return Conclude(kCompareKind, std::move(samples), policy, options, outputs);
}

}  // namespace

Command CompareCommand(const Arguments& arguments) {
  const auto flags =
      std::make_shared<CompareFlags>(CompareFlags{.judging = {.command_line = arguments}});
  return {"compare", "Tell from stored reports whether benchmarks became slower",
          WithJudgingFlags(flags->judging,
                           {
                               {"reports", "PATH", &flags->paths,
                                "BASE and NEW, each a report or a folder of runs; or a report of "
                                "gate, or those of all its shards",
                                /*required=*/true},
                               OutFlag(flags->judging.outs),
                           }),
          kCompareExamples, [flags] { return Compare(*flags); }};
}

}  // namespace xla_dev::gate
