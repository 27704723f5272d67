#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/formats/exports.h"
#include "reports/gate/judge.h"
#include "reports/model/chart.h"
#include "reports/model/context.h"
#include "reports/model/document.h"

namespace xla_dev::gate {

// What `gate` and `compare` write.
struct ComparisonReport {
  static constexpr ReportTraits kTraits{.kinds = {kGateKind, kCompareKind}};
  // Reads the stored verdicts, and does not judge the samples again.
  static absl::StatusOr<ComparisonReport> FromJson(const Json& json);

  Verdict verdict() const { return judgement.verdict; }
  Conclusion conclusion() const;
  std::string NameOf(const BenchmarkVerdict& verdict) const {
    return samples.benchmarks[verdict.benchmark].id.Label();
  }
  std::string LabelOf(const BenchmarkVerdict& verdict) const {
    return samples.benchmarks[verdict.benchmark].label();
  }

  RunContext context;
  GateSamples samples;
  PolicySource policy;
  Judgement judgement;
};

std::string RenderJson(const ComparisonReport& report);

// "regressed: time went from 17.1 µs to 18.8 µs, +9.9% (+8.9% to +10.4%)", and its message.
std::string DescribeVerdict(const BenchmarkVerdict& verdict);

Document MakeDocument(const ComparisonReport& report);
std::vector<Chart> MakeCharts(const ComparisonReport& report);
std::vector<Reading> MakeReadings(const ComparisonReport& report);
Sheet MakeSheet(const ComparisonReport& report);
std::vector<JunitCase> MakeJunitCases(const ComparisonReport& report);
// The usual gauges, and "info" gauges that carry the commits and the benchmarks' labels.
std::string RenderPrometheus(const ComparisonReport& report, const std::string& run);

// The samples and policy of a stored report, from which it can be judged again.
struct StoredComparison {
  GateSamples samples;
  PolicySource policy;
  std::string file;
};
// Reads the named reports of gate or compare, and the shards' reports in the named folders.
absl::StatusOr<std::vector<StoredComparison>> ReadComparisons(
    const std::vector<std::string>& paths);

// Parses "2/4", as `--shard` takes it.
absl::StatusOr<Shard> ParseShard(const std::string& text);

// Puts the reports of one gate's shards together. Each shard must be there once, since the
// benchmarks of one that is absent would pass unseen. A lone report of a whole gate stays as it is.
absl::StatusOr<StoredComparison> MergeShards(std::vector<StoredComparison> shards);

}  // namespace xla_dev::gate
