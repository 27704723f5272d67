#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/bench/report.h"
#include "reports/check/check_report.h"
#include "reports/check/fleet/fleet_report.h"
#include "reports/gate/bisect_report.h"
#include "reports/gate/comparison_report.h"
#include "reports/history/history.h"
#include "reports/profile/profile_report.h"

namespace xla_dev {

// A report of any command. docs/internals/extending.md lists what a type of `body` has to supply.
struct AnyReport {
  const RunContext& context() const;
  const std::string& kind() const { return context().kind; }
  const ReportTraits& traits() const;
  Conclusion conclusion() const;

  bool IsInTrend() const { return commit || context().Seconds(); }

  Document document() const;
  std::vector<Chart> charts() const;
  std::vector<Reading> readings() const;
  Sheet sheet() const;
  std::vector<JunitCase> junit_cases() const;
  std::string ToJson() const;
  std::string Prometheus(const std::string& run) const;

  std::variant<bench::Report, gate::ComparisonReport, check::CheckReport, check::FleetReport,
               history::HistoryReport, profile::ProfileReport, gate::BisectReport>
      body;
  std::string source;                          // The report's file, if it was stored.
  std::optional<history::CommitFacts> commit;  // Set if git knows the commits of all the reports.
  std::optional<StoredRun> stored_run;         // A stored run of benchmarks, as `history` reads it.
  // The whole of a report that was read from JSON, with the fields of later releases.
  std::string json;
};

// What several reports show only together, such as a slow rank. Nothing for most kinds of report.
std::optional<Document> DescribeTogether(std::span<const AnyReport> reports);

// A report of xla-dev, or one for each run of another tool that ParseRuns knows.
absl::StatusOr<std::vector<AnyReport>> ParseReports(const FoundReport& found);

}  // namespace xla_dev
