#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/formats/csv.h"
#include "reports/formats/json_fwd.h"
#include "reports/formats/junit.h"
#include "reports/gate/benchmark_verdict.h"
#include "reports/gate/judge.h"
#include "reports/model/chart.h"
#include "reports/model/context.h"
#include "reports/model/document.h"

namespace xla_dev::gate {

// What `gate` and `compare` write.
struct ComparisonReport {
  Verdict verdict() const { return judgement.verdict; }
  std::string LabelOf(const BenchmarkVerdict& verdict) const {
    return samples.benchmarks[verdict.benchmark].id.Label();
  }

  std::string kind;  // "gate" or "compare".
  RunContext context;
  GateSamples samples;
  PolicySource policy;
  Judgement judgement;
};

std::string RenderJson(const ComparisonReport& report);

// With the verdicts that it was written with. Throws Json::exception if a part is missing.
absl::StatusOr<ComparisonReport> ComparisonReportFrom(const Json& json);

// In the metric's own direction: throughput that gets worse falls.
std::string FormatChange(double ratio, const Metric& metric);
std::string FormatInterval(const BenchmarkVerdict& verdict);
Tone ToneOf(const BenchmarkVerdict& verdict);

Document MakeDocument(const ComparisonReport& report);
std::vector<Chart> MakeCharts(const ComparisonReport& report);
std::vector<Reading> MakeReadings(const ComparisonReport& report);
Sheet MakeSheet(const ComparisonReport& report);
std::vector<JunitCase> MakeJunitCases(const ComparisonReport& report);

// What a report's verdict was drawn from. The verdict itself is not read.
struct StoredComparison {
  GateSamples samples;
  PolicySource policy;
};
absl::StatusOr<StoredComparison> ReadComparison(const std::string& path);

}  // namespace xla_dev::gate
