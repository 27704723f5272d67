#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "reports/gate/history/history_report.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

using history::Step;

constexpr size_t kFewestCommits = 4;
constexpr size_t kMostDrawn = 50;

absl::Status CheckOrderIsKnown(const std::vector<history::Run>& runs) {
  if (std::ranges::all_of(runs, [](const history::Run& run) { return run.rank.has_value(); }))
    return absl::OkStatus();
  for (const history::Run& run : runs) {
    if (ParseDate(run.date)) continue;
    return InvalidArgument(
        "{} cannot be put in order: {}, and git does not know the commits of all the runs. Put the "
        "date in the file's name, as in 2026-12-25-9dafd68.json{}",
        Quote(run.file),
        run.date.empty() ? "it has no date"
                         : "its date, " + Quote(run.date) + ", is not as in ISO 8601",
        run.commit.empty() ? "" : ", or give --repository");
  }
  return absl::OkStatus();
}

// A rule accepts one step of a benchmark on each kind of hardware: the oldest that it covers. So it
// cannot hide the next one.
void AcceptIntendedSteps(history::History& history, const std::vector<Terms>& terms) {
  std::ranges::stable_sort(history.steps, {}, &Step::revision);
  std::set<std::pair<const Acceptance*, std::string>> used;
  for (const bool by_commit : {true, false}) {
    for (Step& step : history.steps) {
      for (const Acceptance& rule : terms[step.subject].acceptances) {
        if (step.status >= Step::Status::kAccepted || rule.commit.empty() == by_commit ||
            !rule.Covers(history.revisions[step.revision].commit, std::log(step.ratio),
                         terms[step.subject].metric) ||
            !used.emplace(&rule, step.hardware).second)
          continue;
        step.status = Step::Status::kAccepted;
        step.note = rule.Describe();
      }
    }
  }
  history.RankSteps();
}

// A benchmark whose last run failed, or that the newest commit lost, has not been tested.
void FindGaps(const NightlyRuns& nightly, HistoryReport& report) {
  const history::History& history = report.history;
  // For each benchmark, the last run that measured it, and its failure if it has not run since.
  std::vector<const history::Run*> measured(history.subjects.size());
  std::vector<std::string> failures(history.subjects.size());
  for (const history::Run& run : nightly.runs) {
    for (const history::Run::Value& value : run.values) {
      measured[value.subject] = &run;
      failures[value.subject].clear();
    }
    if (!nightly.gaps.contains(run.file)) continue;
    for (const NightlyRuns::Gap& gap : nightly.gaps.at(run.file)) {
      failures[gap.subject] = gap.failed
                                  ? fmt::format("its last run, of {}, failed: {}",
                                                history.revisions[run.revision].Name(), gap.message)
                                  : "";
    }
  }
  // A folder may hold several programs, so a benchmark is lost only if its own program went on.
  std::map<const history::Run*, size_t> program_ends;  // The newest revision of a run's benchmarks.
  std::vector<std::string> retired;
  for (size_t subject = 0; subject < measured.size(); ++subject) {
    const std::string& name = history.subjects[subject].name;
    if (nightly.terms[subject].may_be_missing) continue;
    if (!failures[subject].empty()) {
      report.problems.push_back({name, failures[subject]});
      continue;
    }
    const history::Run* const last = measured[subject];
    if (last == nullptr) continue;
    const auto [end, unseen] = program_ends.try_emplace(last, last->revision);
    for (size_t i = 0; unseen && i < last->values.size(); ++i)
      end->second = std::max(end->second, measured[last->values[i].subject]->revision);
    if (end->second == last->revision) continue;
    if (last->revision + 2 == history.revisions.size()) {
      report.problems.push_back({name, fmt::format("{} measured it, and {} did not",
                                                   history.revisions[last->revision].Name(),
                                                   history.revisions.back().Name())});
    } else {
      retired.push_back(name);
    }
  }
  std::ranges::sort(report.problems, {}, &HistoryReport::Problem::name);
  std::ranges::sort(retired);
  if (!retired.empty())
    report.warnings.push_back("No longer measured: " + NameFirstFew(retired) + ".");
}

void CheckLength(HistoryReport& report) {
  const history::History& history = report.history;
  size_t longest = 0;
  size_t longest_to_the_end = 0;
  for (const history::Line& line : history.lines) {
    longest = std::max(longest, line.values.size());
    if (line.revisions.back() + 1 == history.revisions.size())
      longest_to_the_end = std::max(longest_to_the_end, line.values.size());
  }
  if (longest < kFewestCommits) {
    report.problems.push_back(
        {"",
         fmt::format(
             "No benchmark has more than {} on one kind of hardware, and finding a step takes {}.",
             FormatCount(longest, "commit"), kFewestCommits)});
  } else if (longest_to_the_end == 1 && !history.hardware_changes.empty()) {
    report.problems.push_back(
        {"", fmt::format("{} is the first commit on its hardware, so it was compared with nothing.",
                         history.revisions.back().Name())});
  }
}

void KeepLinesToDraw(history::History& history) {
  std::vector<size_t> drawn = history.RankSubjects();
  drawn.resize(std::min(drawn.size(), kMostDrawn));
  std::erase_if(history.lines, [&](const history::Line& line) {
    return std::ranges::count(drawn, line.subject) == 0;
  });
  std::ranges::stable_sort(history.lines, {}, [&](const history::Line& line) {
    return std::ranges::find(drawn, line.subject);
  });
}

bool HasStep(const HistoryReport& report, Step::Status status) {
  return std::ranges::count(report.history.steps, status, &Step::status) > 0;
}

}  // namespace

bool HistoryReport::HasSuspect() const {
  return !problems.empty() || HasStep(*this, Step::Status::kSuspect);
}

Verdict HistoryReport::verdict() const {
  if (HasStep(*this, Step::Status::kHolds)) return Verdict::kFail;
  return HasSuspect() || HasStep(*this, Step::Status::kUnconfirmed) ? Verdict::kInconclusive
                                                                    : Verdict::kPass;
}

absl::StatusOr<HistoryReport> JudgeHistory(NightlyRuns nightly) {
  XLA_DEV_RETURN_IF_ERROR(CheckOrderIsKnown(nightly.runs));
  HistoryReport report{.history = history::FindSteps(std::move(nightly.subjects), nightly.runs),
                       .runs = nightly.runs.size(),
                       .benchmarks = nightly.terms.size(),
                       .warnings = nightly.warnings};
  AcceptIntendedSteps(report.history, nightly.terms);
  FindGaps(nightly, report);
  CheckLength(report);
  KeepLinesToDraw(report.history);
  return report;
}

}  // namespace xla_dev::gate
