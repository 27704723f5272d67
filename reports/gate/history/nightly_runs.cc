#include "reports/gate/history/nightly_runs.h"

#include <mutex>

#include <absl/container/flat_hash_map.h>

#include "reports/importers/read_run.h"
#include "reports/input/report_file.h"
#include "system/for_each.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

// A file is reduced as soon as it is read, so that memory holds little more than the values.
class RunReducer {
 public:
  RunReducer(const Policy& policy, const Filter& filter, NightlyRuns& all)
      : policy_(policy), filter_(filter), all_(all) {}

  history::Run Reduce(const StoredRun& stored) {
    history::Run run{
        .file = stored.file,
        .commit = stored.commit,
        .date = stored.date,
        .hardware = DescribeHardware(stored.machine),
        .mhz = stored.machine.contains(kClockFact) ? ToNumber(stored.machine.at(kClockFact)) : 0,
        .machine = stored.machine};
    history::CompleteFromFileName(run.file, run.commit, run.date);
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, sample] : stored.samples) {
      const std::optional<size_t> subject = SubjectOf(id);
      if (!subject) continue;
      if (!sample.measured()) {
        all_.gaps[run.file].push_back(
            {*subject, sample.state != Sample::State::kSkipped, sample.message});
        continue;
      }
      Metric& metric = all_.terms[*subject].metric;
      if (metric.kind == Metric::Kind::kThroughput) metric = metric.SettledBy(sample);
      all_.subjects[*subject].quantity = metric.quantity();
      if (const absl::StatusOr<double> value = metric.Of(sample); value.ok()) {
        run.values.push_back({*subject, *value});
      } else {
        all_.gaps[run.file].push_back({*subject, /*failed=*/true, Message(value.status())});
      }
      // The least, so that it does not depend on which thread came first.
      std::string& label = all_.subjects[*subject].label;
      if (!sample.label.empty() && (label.empty() || sample.label < label)) label = sample.label;
    }
    return run;
  }

  // Those that the filter drops too.
  const std::vector<BenchmarkId>& ids() const { return ids_; }

 private:
  std::optional<size_t> SubjectOf(const BenchmarkId& id) {
    const auto [entry, unseen] = subjects_.try_emplace(id);
    if (unseen) ids_.push_back(id);
    if (!unseen || !filter_.Keeps(id.name)) return entry->second;
    const Terms& terms = all_.terms.emplace_back(policy_.TermsFor(id));
    all_.subjects.push_back({.name = id.Label(),
                             .higher_is_better = terms.metric.higher_is_better,
                             .least_step = terms.metric.LogCostOfChange(
                                 LeastRegression(terms.threshold.value_or(kDefaultThreshold)))});
    return entry->second = all_.subjects.size() - 1;
  }

  const Policy& policy_;
  const Filter& filter_;
  std::mutex mutex_;
  NightlyRuns& all_;
  absl::flat_hash_map<BenchmarkId, std::optional<size_t>> subjects_;
  std::vector<BenchmarkId> ids_;
};

}  // namespace

absl::StatusOr<NightlyRuns> ReadNightlyRuns(const std::vector<std::string>& paths,
                                            const Policy& policy, const Filter& filter) {
  constexpr size_t kMostFiles = 100'000;
  XLA_DEV_ASSIGN_OR_RETURN(std::vector<InputFile> inputs,
                           ListInputs(paths, {".json", ".csv"}, kMostFiles));
  DropCsvTwins(inputs);
  NightlyRuns all;
  RunReducer reducer(policy, filter, all);
  std::vector<absl::StatusOr<history::Run>> read(inputs.size());
  std::vector<size_t> hashes(inputs.size());
  ForEachInParallel(inputs.size(), ReadingThreads(), [&](size_t i) {
    const absl::StatusOr<StoredRun> stored = ReadRun(inputs[i]);
    if (!stored.ok()) {
      read[i] = stored.status();
      return;
    }
    hashes[i] = stored->text_hash;
    read[i] = reducer.Reduce(*stored);
  });

  RunFiles files;
  for (size_t i = 0; i < inputs.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const bool counts,
                             files.Add(inputs[i].path, read[i].status(), hashes[i]));
    if (counts) all.runs.push_back(*std::move(read[i]));
  }
  XLA_DEV_RETURN_IF_ERROR(files.Finish(Join(paths, ", "), all.warnings));
  all.files = files.paths();
  if (all.subjects.empty()) {
    return InvalidArgument("--filter matches no benchmark. Names look like {}",
                           Quote(reducer.ids().front().name));
  }
  XLA_DEV_RETURN_IF_ERROR(policy.CheckPatterns(reducer.ids(), all.warnings));
  for (size_t i = 0; i < all.terms.size(); ++i)
    XLA_DEV_RETURN_IF_ERROR(all.terms[i].CheckCanFail(all.subjects[i].name));
  return all;
}

}  // namespace xla_dev::gate
