#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reports/any_report.h"
#include "reports/history/history.h"

// What `xla-dev report` does: read stored reports of any kind, and show them together.
namespace xla_dev {

struct StoredReports {
  std::vector<AnyReport> reports;
  bool from_folder = false;  // Also true for one file that holds many runs.
  std::vector<std::string> warnings;
};

// Gives each commit its place in git's order, or none at all.
using CommitRanker = std::function<history::KnownCommits(const std::vector<std::string>& commits)>;

// Each path is a report, or a folder with reports in and below it. A report that cannot be read is
// an error. `keeps_json` fills in AnyReport::json.
absl::StatusOr<StoredReports> ReadReports(const std::vector<std::string>& paths, bool keeps_json,
                                          const CommitRanker& rank_commits = nullptr);

// How several reports of one kind are shown. More than kMostOverlaid always give a trend.
enum class Together : uint8_t { kOverlaid, kAsTrend };

// One HTML file that needs no other, no network and no script.
std::string RenderPage(std::span<const AnyReport> reports, Together together);

// These combine any number of reports into one table, one JUnit suite, or a list of documents.
Sheet JoinSheets(std::span<const AnyReport> reports);
std::string JoinJunit(std::span<const AnyReport> reports);
std::vector<Document> DocumentsOf(std::span<const AnyReport> reports,
                                  Together together = Together::kOverlaid);

inline constexpr size_t kMostOverlaid = 6;

// The reports' own charts, with those of one title drawn together.
std::vector<Chart> Overlay(std::span<const AnyReport* const> reports);

// Each reading from report to report, with its steps, as `history` finds and ranks them.
history::History Trend(std::span<const AnyReport* const> reports);

// Lists the ranked steps. Returns nullopt if there is no step and no change of hardware.
std::optional<Document> DescribeTrend(const history::History& trend);

}  // namespace xla_dev
