#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "reports/formats/csv.h"
#include "reports/formats/json_fwd.h"
#include "reports/formats/junit.h"
#include "reports/history/history.h"
#include "reports/importers/read_run.h"
#include "reports/model/context.h"

namespace xla_dev::history {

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
  History history;  // It has lines only for the benchmarks that a page draws.
  size_t runs = 0;
  size_t benchmarks = 0;
  bool strict = false;
  std::vector<Problem> problems;
  std::vector<std::string> warnings;
};

// Finds the steps, and applies the policy to them. The context is the caller's to fill.
absl::StatusOr<HistoryReport> JudgeHistory(RunSet& runs, const RunFiles& files,
                                           const KnownCommits& commits, const Policy& policy);

// Gives the status `accepted` to the steps that the policy's rules cover.
void AcceptIntendedSteps(History& history, const Policy& policy);

// A line of JSON for each step that holds or is unsettled: a rule that accepts it and no later one.
std::vector<std::string> RulesToAccept(
    const History& history, absl::FunctionRef<std::string(const std::string& name)> pattern_for);

std::string RenderJson(const HistoryReport& report);
// Throws Json::exception if a part is missing.
absl::StatusOr<HistoryReport> HistoryReportFrom(const Json& json);

Document MakeDocument(const HistoryReport& report);
std::vector<Chart> MakeCharts(const HistoryReport& report);
std::vector<Reading> MakeReadings(const HistoryReport& report);
Sheet MakeSheet(const HistoryReport& report);
std::vector<JunitCase> MakeJunitCases(const HistoryReport& report);

}  // namespace xla_dev::history
