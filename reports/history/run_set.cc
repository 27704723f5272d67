#include "reports/history/run_set.h"

#include <algorithm>

#include "reports/stats/statistics.h"
#include "xla_dev/base/status.h"

namespace xla_dev::history {

double Subject::LogCost(double value) const { return LogCostOf(value, higher_is_better); }

double Subject::ValueOf(double log_cost) const {
  const double value = ValueOfLogCost(log_cost, higher_is_better);
  return value < 1e-99 ? 0 : value;
}

uint32_t RunSet::IndexOf(const Measure& measure) {
  // Only cases that size their own kernels have many, and those are seldom seen twice.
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
    terms.push_back(policy_.TermsFor(id));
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
    const Metric metric = terms[*subject].metric.SettledBy(sample);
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
    Metric& metric = terms[i].metric;
    metric.higher_is_better = subjects[i].higher_is_better;
    subjects[i].least_step =
        metric.LogCostOfChange(LeastRegression(terms[i].threshold.value_or(kDefaultThreshold)));
  }
  return revisions;
}

}  // namespace xla_dev::history
