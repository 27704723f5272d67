#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/formats/csv.h"
#include "reports/formats/json_fwd.h"
#include "reports/formats/junit.h"
#include "reports/gate/history/nightly_runs.h"
#include "reports/history/history.h"
#include "reports/model/context.h"

namespace xla_dev::gate {

// What `history` writes.
struct HistoryReport {
  // Something other than a step that keeps the history from passing.
  struct Problem {
    std::string name;  // Of a benchmark, or empty for the whole.
    std::string message;
  };

  Verdict verdict() const;
  // Whether something unsettled is reason enough not to exit with 0.
  bool HasSuspect() const;

  RunContext context;
  history::History history;  // It has lines only for the benchmarks that a page draws.
  size_t runs = 0;
  size_t benchmarks = 0;
  bool strict = false;
  std::vector<Problem> problems;
  std::vector<std::string> warnings;
};

// Finds the steps, and applies the policy's terms to them. The runs have their ranks, if git knows
// them all. The context is the caller's to fill.
absl::StatusOr<HistoryReport> JudgeHistory(NightlyRuns nightly);

std::string RenderJson(const HistoryReport& report);
// Throws Json::exception if a part is missing.
absl::StatusOr<HistoryReport> HistoryReportFrom(const Json& json);

Document MakeDocument(const HistoryReport& report);
std::vector<Chart> MakeCharts(const HistoryReport& report);
std::vector<Reading> MakeReadings(const HistoryReport& report);
Sheet MakeSheet(const HistoryReport& report);
std::vector<JunitCase> MakeJunitCases(const HistoryReport& report);

}  // namespace xla_dev::gate
