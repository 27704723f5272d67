#include "reports/history/run_set.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <absl/time/time.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "reports/model/context.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::history {
namespace {

constexpr double kSecondsOfANight = 12 * 3600;

// The runs of one commit on one night.
struct Night {
  double start = 0;
  bool is_late = false;  // Another commit was measured since this one's first night.
  std::vector<Run*> runs;
};

// The nights of each commit, with the commits in the order of their first runs.
std::vector<std::vector<Night>> GroupByNight(std::vector<Run>& runs, const KnownCommits& known) {
  std::multimap<double, Run*> by_date;
  for (Run& run : runs) by_date.emplace(ParseDate(run.date).value_or(0), &run);
  std::vector<std::vector<Night>> commits;
  std::map<std::string, size_t> places;
  for (const auto& [date, run] : by_date) {
    // One commit may be spelled in several ways.
    const std::string key =
        known.empty() ? run->commit : fmt::to_string(known.at(run->commit).rank);
    const size_t place =
        key.empty() ? commits.size() : places.try_emplace(key, commits.size()).first->second;
    if (place == commits.size()) commits.emplace_back();
    std::vector<Night>& nights = commits[place];
    if (nights.empty() || date - nights.back().start > kSecondsOfANight)
      nights.push_back({date, !nights.empty() && place + 1 < commits.size()});
    nights.back().runs.push_back(run);
  }
  return commits;
}

// A few late nights are control runs of an old commit. More mean that the branch went back to it.
void FoldLateNights(std::vector<Night>& nights) {
  constexpr int kMostControlNights = 3;
  if (std::ranges::count_if(nights, &Night::is_late) > kMostControlNights) return;
  const auto late = std::ranges::find_if(nights, &Night::is_late);
  std::vector<Run*>& last = std::prev(late)->runs;
  for (const Night& night : std::span(late, nights.end())) {
    for (Run* run : night.runs) {
      // The first run of another program or environment fills a gap, and controls nothing.
      run->is_control = std::ranges::any_of(last, [&](const Run* earlier) {
        return !earlier->is_control && !earlier->values.empty() &&
               DescribeHardware(earlier->machine) == DescribeHardware(run->machine) &&
               SoftwareOf(earlier->machine) == SoftwareOf(run->machine) &&
               std::ranges::count(run->values, earlier->values.front().subject,
                                  &Run::Value::subject) > 0;
      });
      last.push_back(run);
    }
  }
  nights.erase(late, nights.end());
}

}  // namespace

double Subject::LogCost(double value) const { return LogCostOf(value, higher_is_better); }

double Subject::ValueOf(double log_cost) const {
  const double value = ValueOfLogCost(log_cost, higher_is_better);
  return value < 1e-99 ? 0 : value;
}

uint32_t RunSet::IndexOf(const Measure& measure) {
  // Only cases that size their own kernels have many measures, and those seldom repeat.
  constexpr size_t kMostSearched = 256;
  const auto end =
      measures.begin() + static_cast<ptrdiff_t>(std::min(measures.size(), kMostSearched));
  if (const auto found = std::find(measures.begin(), end, measure); found != end)
    return found - measures.begin();
  measures.push_back(measure);
  return measures.size() - 1;
}

std::optional<uint32_t> RunSet::SubjectOf(const BenchmarkId& id) {
  const auto [entry, unseen] = by_id_.try_emplace(id);
  if (unseen) ids.push_back(id);
  if (unseen && filter_.Keeps(id.name)) {
    entry->second = subjects.size();
    subjects.push_back({.name = id.Label(), .id = id});
    rules.push_back(policy_.RulesFor(id));
  }
  return entry->second;
}

void RunSet::Add(const StoredRun& stored) {
  Run& run =
      runs.emplace_back(Run{stored.file, stored.commit, stored.tree, stored.date, stored.machine});
  CompleteFromFileName(run.file, run.commit, run.date);
  run.values.reserve(stored.samples.size());
  for (const auto& [id, sample] : stored.samples) {
    const std::optional<uint32_t> subject = SubjectOf(id);
    if (!subject) continue;
    if (!sample.measured()) {
      run.gaps.push_back({*subject, sample.state != Sample::State::kSkipped, sample.message});
      continue;
    }
    const Metric metric = rules[*subject].metric.SettledBy(sample);
    if (const absl::StatusOr<double> value = metric.Of(sample); value.ok()) {
      const Measure measure{Work::Of(id, sample, metric.figure), metric.quantity(),
                            metric.higher_is_better};
      run.values.push_back({*subject, IndexOf(measure), *value});
    } else {
      run.gaps.push_back({*subject, /*failed=*/true, Message(value.status())});
    }
    if (!sample.label.empty()) subjects[*subject].label = sample.label;
  }
}

void RunSet::Add(Run run, const std::vector<Reading>& readings) {
  for (const Reading& reading : readings) {
    const std::optional<uint32_t> subject = SubjectOf({reading.name});
    if (!subject) continue;
    run.values.push_back(
        {*subject, IndexOf({{}, reading.quantity, IsRate(reading.quantity)}), reading.value});
    subjects[*subject].label = reading.label;
  }
  runs.push_back(std::move(run));
}

std::vector<Revision> RunSet::Arrange(const KnownCommits& commits) {
  std::vector<Revision> revisions = PutInOrder(runs, commits);
  SeparateEnvironments(runs);
  // Throughput may be of bytes in one run and of items in another. The newest run decides.
  for (const Run& run : runs) {
    for (const Run::Value& value : run.values) {
      subjects[value.subject].quantity = measures[value.measure].quantity;
      subjects[value.subject].higher_is_better = measures[value.measure].higher_is_better;
    }
  }
  for (Run& run : runs) {
    std::erase_if(run.values, [&](const Run::Value& value) {
      return measures[value.measure].quantity != subjects[value.subject].quantity;
    });
  }
  for (size_t i = 0; i < subjects.size(); ++i) {
    Metric& metric = rules[i].metric;
    metric.higher_is_better = subjects[i].higher_is_better;
    subjects[i].least_step =
        metric.LogCostOfChange(LeastRegression(rules[i].threshold.value_or(kDefaultThreshold)));
  }
  return revisions;
}

void CompleteFromFileName(const std::string& file, std::string& commit, std::string& date) {
  static const RE2 day(
      R"((?:^|[^[:alnum:]])(20\d\d)-?(\d\d)-?(\d\d)(?:[T_-](\d\d)[:-]?(\d\d)[:-]?(\d\d)Z?)?(?:[^[:alnum:]]|$))");
  static const RE2 hash("(?:^|[^[:alnum:]])([0-9a-f]{7,64})(?:[^[:alnum:]]|$)");
  const std::filesystem::path path(file);
  for (std::string name : {path.filename().string(), path.parent_path().filename().string()}) {
    std::string year, month, of_month, hour, minute, second;  // NOLINT(*-isolate-declaration)
    if (RE2::PartialMatch(name, day, &year, &month, &of_month, &hour, &minute, &second)) {
      const std::string time = hour.empty() ? "" : fmt::format(" {}:{}:{}", hour, minute, second);
      const std::string named = fmt::format("{}-{}-{}{}", year, month, of_month, time);
      if (date.empty() && ParseDate(named)) date = named;
      RE2::Replace(&name, day, " ");
    }
    std::string word;
    if (!commit.empty() || !RE2::PartialMatch(name, hash, &word)) continue;
    // Digits alone are more likely the number of a job, unless nothing else can place the run.
    if (word.find_first_of("abcdef") != std::string::npos || date.empty()) commit = word;
  }
}

std::string Revision::Name() const { return commit.empty() ? date : ShortCommit(commit); }

bool Revision::HasCodeOf(const Revision& other) const {
  return (!commit.empty() && commit == other.commit) || (!tree.empty() && tree == other.tree);
}

std::optional<std::string> SettleLocalDates(std::vector<std::string*> dates) {
  std::erase_if(dates, [](const std::string* date) { return date->empty() || ParseDate(*date); });
  std::set<std::vector<absl::Time>> readings;
  for (const char* format : {"%m/%d/%y %H:%M:%S", "%d/%m/%y %H:%M:%S", "%m/%d/%E4Y %H:%M:%S",
                             "%d/%m/%E4Y %H:%M:%S", "%d.%m.%y %H:%M:%S", "%d.%m.%E4Y %H:%M:%S"}) {
    std::vector<absl::Time> times;
    if (std::ranges::all_of(dates, [&](const std::string* date) {
          return absl::ParseTime(format, *date, &times.emplace_back(), nullptr);
        }))
      readings.insert(times);
  }
  if (readings.size() != 1) {
    return fmt::format("a date such as {} {}", Quote(*dates.front()),
                       readings.empty() ? "cannot be read" : "may have the month or the day first");
  }
  for (size_t i = 0; i < dates.size(); ++i)
    *dates[i] = absl::FormatTime("%Y-%m-%d %H:%M:%S", readings.begin()->at(i), absl::UTCTimeZone());
  return std::nullopt;
}

std::vector<Revision> PutInOrder(std::vector<Run>& runs, const KnownCommits& commits) {
  std::vector<Night> nights;
  for (std::vector<Night>& own : GroupByNight(runs, commits)) {
    FoldLateNights(own);
    std::ranges::move(own, std::back_inserter(nights));
  }
  std::ranges::stable_sort(nights, {}, [&](const Night& night) {
    return std::pair(commits.empty() ? 0 : commits.at(night.runs.front()->commit).rank,
                     night.start);
  });
  std::vector<Revision> revisions;
  std::vector<Run> sorted;
  for (const Night& night : nights) {
    const Run& first = *night.runs.front();
    Revision& revision = revisions.emplace_back(Revision{first.commit, first.date, {}, first.tree});
    if (!commits.empty()) {
      revision.rank = commits.at(first.commit).rank;
      revision.tree = commits.at(first.commit).tree;
    }
    for (Run* run : night.runs)
      sorted.emplace_back(std::move(*run)).revision = revisions.size() - 1;
  }
  runs = std::move(sorted);
  return revisions;
}

}  // namespace xla_dev::history
