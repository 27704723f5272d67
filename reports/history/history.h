#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "reports/formats/exports.h"
#include "reports/history/run_set.h"
#include "reports/importers/read_run.h"
#include "reports/model/chart.h"
#include "reports/model/context.h"
#include "reports/model/document.h"

// The steps in each benchmark's series. docs/internals/statistics.md gives the rules.
namespace xla_dev::history {

struct SeriesStep {
  // From worst to best.
  enum class Status : uint8_t {
    kHolds,
    kSuspect,      // Seen on too few commits, or not known to come from the code.
    kUnconfirmed,  // Seen on too few commits, and no larger than stray values have been.
    kAccepted,
    kMachine,  // An earlier commit has become as slow.
    kRecovered,
    kImproved
  };

  bool is_confirmed() const { return status != Status::kSuspect && status != Status::kUnconfirmed; }
  // Whether the step keeps the exit status from being 0.
  bool is_open() const { return status <= Status::kSuspect; }

  Status status = Status::kHolds;
  size_t subject = 0;
  std::string environment;
  size_t revision = 0;  // The first revision at the new level.
  size_t previous = 0;  // The last revision at the old level.
  // The new cost over the old, so above 1 is worse whichever way the value runs. It leaves out what
  // the whole suite did at the same time.
  double ratio = 1;
  double before = 0;
  double after = 0;
  double now = 0;               // The latest level in this environment.
  std::optional<double> total;  // The cost of `now` over that of the first level.
  bool is_gradual = false;
  bool has_same_code = false;  // The code did not change, so no commit is to blame.
  std::string note;

  // These two are not stored. A rule accepts the step if it covers `extent`, a log cost.
  double extent = 0;
  double noise = 0;
};

const char* NameOf(SeriesStep::Status status);

// The first run in an environment, against the environment before it.
struct EnvironmentChange {
  size_t revision = 0;
  std::string from;
  std::string to;
  std::string effect;  // A sentence on how the benchmarks changed.
};

// A subject's values in one environment. Each is the median of a revision's runs.
struct Line {
  size_t subject = 0;
  std::string environment;
  std::vector<size_t> revisions;
  std::vector<double> values;
};

struct History {
  // Sorts the steps: open ones first, then the others by status, and newest first within each.
  void RankSteps();
  // Indices of the subjects with steps, in the steps' order, then the rest by their latest change.
  std::vector<size_t> RankSubjects() const;

  // "7.1× slower since 9dafd68".
  std::string Describe(const SeriesStep& step) const;

  std::vector<Revision> revisions;
  std::vector<Subject> subjects;  // The benchmarks, followed by their suites.
  std::vector<Line> lines;
  std::vector<SeriesStep> steps;
  std::vector<EnvironmentChange> environment_changes;
};

// Calls RunSet::Arrange on `runs`, and finds the steps in each series.
History FindSteps(RunSet& runs, const KnownCommits& commits);

// The ranked tables of steps, their notes, and the changes of environment.
std::vector<Document::Block> MakeBlocks(const History& history);

// One chart for each subject that has a line, in ranked order, with its steps marked.
std::vector<Chart> MakeCharts(const History& history);

// For each subject, the last value over the median of earlier ones, on the line that moved most.
std::vector<std::optional<double>> LatestChanges(const History& history);

// "7.1× slower", for a ratio of costs.
std::string DescribeRatio(double ratio, const Subject& subject);

// What `history` writes.
struct HistoryReport {
  // Something other than a step that keeps the history from passing.
  struct Problem {
    std::string name;  // A benchmark or a job. Empty for the history as a whole.
    std::string message;
  };

  static constexpr ReportTraits kTraits{.kinds = {kHistoryKind}, .charts_come_last = true};
  static absl::StatusOr<HistoryReport> FromJson(const Json& json);

  Verdict verdict() const;
  Conclusion conclusion() const {
    const bool is_excused = verdict() == Verdict::kInconclusive && !HasSuspect() && !strict;
    return is_excused ? Conclusion::kSound : ConclusionOf(verdict());
  }
  // Whether something unsettled is reason enough not to exit with 0.
  bool HasSuspect() const;

  RunContext context;
  History history;  // Keeps lines only for the benchmarks that a page draws.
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
Document MakeDocument(const HistoryReport& report);
std::vector<Chart> MakeCharts(const HistoryReport& report);
std::vector<Reading> MakeReadings(const HistoryReport& report);
Sheet MakeSheet(const HistoryReport& report);
std::vector<JunitCase> MakeJunitCases(const HistoryReport& report);

}  // namespace xla_dev::history
