#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "reports/formats/json.h"
#include "reports/history/history.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::history {
namespace {

constexpr size_t kFewestCommits = 4;
constexpr size_t kMostDrawn = 50;

bool BeganBy(const History& history, const SeriesStep& step, const std::string& until) {
  if (const std::optional<double> limit = ParseDate(until)) {
    const std::optional<double> date = ParseDate(history.revisions[step.revision].date);
    return date && date <= limit;
  }
  return std::ranges::any_of(
      std::span(history.revisions).subspan(step.revision),
      [&](const Revision& later) { return IsSameCommit(later.commit, until); });
}

// The latest date, or else the newest commit.
std::string DescribeThePresent(const History& history) {
  const auto date_of = [](const Revision& revision) { return ParseDate(revision.date); };
  if (!std::ranges::min(history.revisions | std::views::transform(date_of)))
    return history.revisions.back().commit;
  return std::ranges::max(history.revisions, {}, date_of).date;
}

double LogSizeOf(const Acceptance& rule) {
  return rule.share ? std::log1p(*rule.share) : std::log(rule.factor.value_or(INFINITY));
}

// A rule accepts one step of a benchmark in each environment, so it cannot hide the next one.
void AcceptStepsOfOneLine(const History& history, std::vector<SeriesStep*> steps,
                          const BenchmarkRules& applied) {
  const auto accept_first = [&](const Acceptance& rule) {
    for (SeriesStep* step : steps) {
      if (step->status >= SeriesStep::Status::kAccepted ||
          !rule.Covers(history.revisions[step->revision].commit, step->extent, applied.metric) ||
          (!rule.until.empty() && !BeganBy(history, *step, rule.until)))
        continue;
      step->status = SeriesStep::Status::kAccepted;
      step->note = rule.Describe();
      return;
    }
  };
  // The rules that can serve the fewest steps choose first. Each takes the oldest that it covers.
  std::vector<Acceptance> rules = applied.acceptances;
  std::ranges::stable_sort(rules, {}, [](const Acceptance& rule) {
    return std::tuple(rule.commit.empty(), rule.until.empty(), ParseDate(rule.until),
                      rule.until.empty() ? 0 : LogSizeOf(rule));
  });
  std::ranges::sort(steps, {}, &SeriesStep::revision);
  std::ranges::for_each(rules, accept_first);
}

absl::Status CheckOrderIsKnown(std::vector<Run>& runs, const KnownCommits& commits) {
  std::vector<std::string*> dates;
  for (Run& run : runs) dates.push_back(&run.date);
  const std::optional<std::string> unreadable = SettleLocalDates(dates);
  for (const Run& run : runs) {
    if (!commits.empty() || ParseDate(run.date)) continue;
    return InvalidArgument(
        "{} cannot be put in order: {}, and git does not know the commits of all the runs. Put the "
        "date in the file's name, as in 2026-12-25-9dafd68.json{}",
        Quote(run.file), run.date.empty() ? "it has no date" : unreadable.value_or(""),
        run.commit.empty() ? "" : ", or give --repository");
  }
  return absl::OkStatus();
}

// Whether a sound run is known to be later than a file that cannot be read. Its name shows that by
// a date, or by its place in a folder whose names follow the order of the runs.
bool WasSuperseded(const std::string& file, const std::vector<Run>& ordered_runs) {
  std::string commit;
  std::string date;
  CompleteFromFileName(file, commit, date);
  const auto folder_of = [](const std::string& path) {
    return path.substr(0, path.rfind('/') + 1);
  };
  const auto place_of = [](const std::string& path) { return std::pair(path.size(), path); };
  std::map<std::pair<size_t, std::string>, size_t> revisions;
  for (const Run& run : ordered_runs) {
    if (run.is_control) continue;
    if (!date.empty() && ParseDate(run.date) > ParseDate(date).value_or(0) + 24 * 3600 - 1)
      return true;
    if (folder_of(run.file) == folder_of(file)) revisions[place_of(run.file)] = run.revision;
  }
  return date.empty() && revisions.size() >= kFewestCommits &&
         revisions.rbegin()->first > place_of(file) &&
         std::ranges::is_sorted(revisions, {}, [](const auto& one) { return one.second; });
}

// What an environment has last seen of a benchmark.
struct LastSeen {
  const Run* measured = nullptr;
  uint32_t measure = 0;
  std::string trouble;  // Why the benchmark's last run tested nothing.
  size_t troubled_at = 0;
};

std::map<size_t, LastSeen> FollowBenchmarks(const RunSet& set, const History& history,
                                            std::span<const Run* const> runs) {
  std::map<size_t, LastSeen> all;
  for (const Run* run : runs) {
    const std::string name = history.revisions[run->revision].Name();
    for (const Run::Value& value : run->values) {
      LastSeen& last = all[value.subject];
      const std::optional<std::string> why =
          set.measures[value.measure].work.WhyDifferent(set.measures[last.measure].work);
      if (last.measured != nullptr && why) {
        last.trouble = fmt::format("{} cannot be compared with the run before it: {}", name, *why);
        last.troubled_at = run->revision;
      } else {
        last.trouble.clear();
      }
      last.measured = run;
      last.measure = value.measure;
    }
    for (const Run::Gap& gap : run->gaps) {
      LastSeen& last = all[gap.subject];
      last.trouble =
          gap.failed ? fmt::format("its last run, of {}, failed: {}", name, gap.message) : "";
      last.troubled_at = run->revision;
    }
  }
  return all;
}

// A benchmark whose last run failed or cannot be compared, or that the newest commit lost, has not
// been tested. Each environment is asked by itself, since the machines' cores may name benchmarks.
void FindGaps(const RunSet& set, HistoryReport& report) {
  const History& history = report.history;
  const size_t newest = history.revisions.size() - 1;
  std::map<std::string, std::vector<const Run*>> by_environment;
  std::vector<size_t> last_measured(set.subjects.size());
  for (const Run& run : set.runs) {
    if (run.is_control) continue;
    by_environment[run.environment].push_back(&run);
    for (const Run::Value& value : run.values) last_measured[value.subject] = run.revision;
  }
  std::map<std::string, std::string> problems;
  std::set<std::string> retired;
  for (const auto& [environment, runs] : by_environment) {
    const std::map<size_t, LastSeen> seen = FollowBenchmarks(set, history, runs);
    // A folder may hold several programs, so a benchmark is lost only if its own program went on.
    std::map<const Run*, size_t> program_ends;  // The newest revision of a run's benchmarks.
    for (const auto& [subject, last] : seen) {
      const std::string& name = set.subjects[subject].name;
      if (set.rules[subject].may_be_missing) continue;
      if (!last.trouble.empty() && last.troubled_at >= last_measured[subject])
        problems[name] = last.trouble;
      if (!last.trouble.empty() || last.measured == nullptr) continue;
      const size_t revision = last.measured->revision;
      const auto [end, unseen] = program_ends.try_emplace(last.measured, revision);
      for (size_t i = 0; unseen && i < last.measured->values.size(); ++i)
        end->second =
            std::max(end->second, seen.at(last.measured->values[i].subject).measured->revision);
      if (end->second == revision) continue;
      if ((*std::ranges::upper_bound(runs, revision, {}, &Run::revision))->revision == newest) {
        problems[name] =
            fmt::format("{} measured it, and {} did not", history.revisions[revision].Name(),
                        history.revisions.back().Name());
      } else if (last_measured[subject] < end->second) {
        retired.insert(name);
      }
    }
  }
  for (const auto& [name, message] : problems) report.problems.push_back({name, message});
  if (!retired.empty())
    report.warnings.push_back(
        "No longer measured: " + NameFirstFew({retired.begin(), retired.end()}) + ".");
}

// An environment that ran beside others on most of its nights is a job of a matrix. One that stops
// is untested for a week of nights, and then taken as retired. The newest may still be running.
void FindStoppedJobs(const RunSet& set, const Policy& policy, HistoryReport& report) {
  constexpr size_t kNightsUntilRetired = 7;
  const std::vector<Revision>& revisions = report.history.revisions;
  std::map<std::string, std::set<size_t>> nights_of;
  std::vector<size_t> jobs_of_night(revisions.size());
  for (const Run& run : set.runs)
    jobs_of_night[run.revision] += nights_of[run.environment].insert(run.revision).second ? 1 : 0;
  for (const auto& [environment, nights] : nights_of) {
    const size_t missed = revisions.size() - 1 - *nights.rbegin();
    const size_t span = *nights.rbegin() - *nights.begin() + 1;
    const auto beside_others = static_cast<size_t>(
        std::ranges::count_if(nights, [&](size_t night) { return jobs_of_night[night] > 1; }));
    if (missed < 2 || span < kFewestCommits || 5 * beside_others < 4 * span ||
        policy.RulesFor({environment}).may_be_missing)
      continue;
    const std::string message =
        fmt::format("this job has had no run since {}", revisions[*nights.rbegin()].Name());
    if (missed <= kNightsUntilRetired) {
      report.problems.push_back({environment, message});
    } else {
      report.warnings.push_back(fmt::format("{}: {}.", environment, message));
    }
  }
}

void CheckLength(HistoryReport& report) {
  const History& history = report.history;
  size_t longest = 0;
  size_t longest_to_the_end = 0;
  for (const Line& line : history.lines) {
    longest = std::max(longest, line.values.size());
    if (line.revisions.back() + 1 == history.revisions.size())
      longest_to_the_end = std::max(longest_to_the_end, line.values.size());
  }
  if (longest < kFewestCommits) {
    report.problems.push_back(
        {"", fmt::format(
                 "No benchmark has more than {} in one environment, and finding a step takes {}.",
                 FormatCount(longest, "commit"), kFewestCommits)});
  } else if (longest_to_the_end == 1 && !history.environment_changes.empty()) {
    report.problems.push_back(
        {"",
         fmt::format("{} is the first commit in its environment, so it was compared with nothing.",
                     history.revisions.back().Name())});
  }
}

void KeepLinesToDraw(History& history) {
  std::vector<size_t> drawn = history.RankSubjects();
  drawn.resize(std::min(drawn.size(), kMostDrawn));
  std::erase_if(history.lines,
                [&](const Line& line) { return std::ranges::count(drawn, line.subject) == 0; });
  std::ranges::stable_sort(
      history.lines, {}, [&](const Line& line) { return std::ranges::find(drawn, line.subject); });
}

bool HasStep(const HistoryReport& report, SeriesStep::Status status) {
  return std::ranges::count(report.history.steps, status, &SeriesStep::status) > 0;
}

}  // namespace

void AcceptIntendedSteps(History& history, const Policy& policy) {
  std::map<std::pair<size_t, std::string>, std::vector<SeriesStep*>> by_line;
  for (SeriesStep& step : history.steps) by_line[{step.subject, step.environment}].push_back(&step);
  for (const auto& [line, steps] : by_line) {
    const Subject& subject = history.subjects[line.first];
    BenchmarkRules rules = policy.RulesFor(subject.id.value_or(BenchmarkId{subject.name}));
    rules.metric.higher_is_better = subject.higher_is_better;
    AcceptStepsOfOneLine(history, steps, rules);
  }
  history.RankSteps();
}

std::vector<std::string> RulesToAccept(
    const History& history, absl::FunctionRef<std::string(const std::string& name)> pattern_for) {
  std::vector<std::string> rules;
  const std::string present = DescribeThePresent(history);
  for (const SeriesStep& step : history.steps) {
    if (step.status >= SeriesStep::Status::kAccepted) continue;
    const Subject& subject = history.subjects[step.subject];
    // Later runs refine the size of the step, and that must not make it new.
    const double size = std::exp(std::max(step.extent, std::log(step.ratio)) +
                                 std::max(subject.least_step, 2 * step.noise));
    constexpr double kLargestFactor = 1e6;
    rules.push_back(
        DumpJsonLine({{"match", pattern_for(subject.name)},
                      {"accept", size < kLargestFactor
                                     ? Json(fmt::format("{:.2f}x", std::ceil(100 * size) / 100))
                                     : Json(true)},
                      {"until", present},
                      {"reason", history.Describe(step)}}));
    rules.back() = Trim(rules.back());
  }
  return rules;
}

bool HistoryReport::HasSuspect() const {
  return !problems.empty() || HasStep(*this, SeriesStep::Status::kSuspect);
}

Verdict HistoryReport::verdict() const {
  if (HasStep(*this, SeriesStep::Status::kHolds)) return Verdict::kFail;
  return HasSuspect() || HasStep(*this, SeriesStep::Status::kUnconfirmed) ? Verdict::kInconclusive
                                                                          : Verdict::kPass;
}

absl::StatusOr<HistoryReport> JudgeHistory(RunSet& runs, const RunFiles& files,
                                           const KnownCommits& commits, const Policy& policy) {
  HistoryReport report{
      .runs = runs.runs.size(), .benchmarks = runs.subjects.size(), .warnings = files.warnings};
  if (runs.subjects.empty())
    return InvalidArgument("--filter matches no benchmark. Names look like {}",
                           Quote(runs.ids.front().name));
  XLA_DEV_RETURN_IF_ERROR(CheckOrderIsKnown(runs.runs, commits));
  report.history = FindSteps(runs, commits);
  std::vector<BenchmarkId> ids = runs.ids;
  for (const Subject& suite : std::span(report.history.subjects).subspan(runs.subjects.size()))
    ids.push_back({suite.name});
  // --allow-missing may name a job.
  for (const Run& run : runs.runs) ids.push_back({run.environment});
  XLA_DEV_RETURN_IF_ERROR(policy.CheckPatterns(ids, report.warnings));
  for (size_t i = 0; i < runs.rules.size(); ++i)
    XLA_DEV_RETURN_IF_ERROR(runs.rules[i].CheckCanFail(runs.subjects[i].name));
  for (const RunFiles::Damaged& file : files.damaged) {
    if (!WasSuperseded(file.path, runs.runs))
      return InvalidArgument("{}. It may be the newest run; if it is not, remove it",
                             Message(file.error));
    report.warnings.push_back(fmt::format("Left out an earlier run, {}.", Message(file.error)));
  }
  AcceptIntendedSteps(report.history, policy);
  FindGaps(runs, report);
  FindStoppedJobs(runs, policy, report);
  CheckLength(report);
  KeepLinesToDraw(report.history);
  return report;
}

}  // namespace xla_dev::history
