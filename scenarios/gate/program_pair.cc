#include "scenarios/gate/program_pair.h"

#include <algorithm>
#include <cmath>

#include "scenarios/worker/environment.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

Sample SampleOf(const BenchmarkId& id, const Samples& samples) {
  for (const auto& [other, sample] : samples) {
    if (other == id || (other.name == id.name && sample.state == Sample::State::kCrashed))
      return sample;
  }
  return {Sample::State::kAbsent};
}

}  // namespace

Runner::Runner(std::string role, std::unique_ptr<Source> source, Side& side)
    : role_(std::move(role)), source_(std::move(source)), side_(&side) {
  if (source_) names_ = source_->names();
}

void Runner::Qualify(const absl::flat_hash_set<std::string>& shared, const std::string& suffix) {
  suffix_ = suffix;
  for (std::string& name : names_) {
    if (shared.contains(name)) qualified_.insert(name += suffix);
  }
}

std::string Runner::OwnName(const std::string& name) const {
  return qualified_.contains(name) ? name.substr(0, name.size() - suffix_.size()) : name;
}

std::vector<std::string> Runner::OwnNames(Names names) const {
  std::vector<std::string> own;
  for (const std::string& name : names) own.push_back(OwnName(name));
  return own;
}

absl::StatusOr<std::vector<std::string>> Runner::BenchmarksAmong(Names lines) const {
  if (lines.empty()) return std::vector<std::string>();
  return source_->BenchmarksAmong(OwnNames(lines));
}

absl::StatusOr<Samples> Runner::Measure(Names names, const TimingOptions& timing) {
  absl::StatusOr<Source::Measurement> result = source_->Measure(OwnNames(names), timing);
  XLA_DEV_RETURN_IF_ERROR(Annotate(result.status(), role_));
  last_wall_ = result->wall;
  if (!result->misfit.empty() && !has_reported_)
    return InvalidArgument("{}: {}", role_, result->misfit);
  if (StoredRun& run = result->run; result->crash.empty()) {
    has_reported_ = has_reported_ || !run.samples.empty();
    if (!run.machine.empty()) side_->AddMachine(run.machine);
    if (side_->commit.empty()) side_->commit = run.commit;
    for (auto& [id, sample] : run.samples) {
      if (qualified_.contains(id.name + suffix_)) id.name += suffix_;
      if (const auto counted = counts_.find(id.name); counted != counts_.end() && sample.measured())
        std::ranges::copy(counted->second, std::back_inserter(sample.figures));
    }
    return std::move(run.samples);
  }
  Samples samples;
  Nanos wall = 0;
  for (size_t i = 0; names.size() > 1 && i < names.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(Samples alone, Measure(names.subspan(i, 1), timing));
    std::ranges::move(alone, std::back_inserter(samples));
    wall += last_wall_;
  }
  if (wall > 0) last_wall_ = wall;
  const auto crashed = [](const auto& one) { return one.second.state == Sample::State::kCrashed; };
  // The time limit is for one benchmark, so several may outlast it together.
  if (std::ranges::any_of(samples, crashed) || (result->timed_out && !samples.empty()))
    return samples;
  samples.clear();
  for (const std::string& name : names)
    samples.push_back({{name}, {Sample::State::kCrashed, result->crash}});
  return samples;
}

bool CanGoOn(const BenchmarkSamples& benchmark) {
  return !benchmark.base.empty() && benchmark.base.back().measured() &&
         !benchmark.candidate.empty() && benchmark.candidate.back().measured();
}

absl::StatusOr<std::vector<BenchmarkSamples>> ProgramPair::Calibrate(
    const absl::flat_hash_set<std::string>& chosen, Activity activity,
    std::vector<std::string>& warnings) {
  const auto run = [&](Runner& runner, const Samples& expected) {
    std::vector<std::string> names = runner.names();
    std::erase_if(names, [&](const std::string& name) { return !chosen.contains(name); });
    return RunEverything(runner, std::move(names), expected, activity, warnings);
  };
  BothSides<StoredRuns> stored;
  XLA_DEV_ASSIGN_OR_RETURN(stored.base.runs.emplace_back().samples, run(runners_.base, {}));
  XLA_DEV_ASSIGN_OR_RETURN(stored.candidate.runs.emplace_back().samples,
                           run(runners_.candidate, stored.base.runs.back().samples));
  std::vector<BenchmarkSamples> benchmarks =
      Collate(std::move(stored.base), std::move(stored.candidate)).benchmarks;
  if (options_->checkouts != nullptr) XLA_DEV_RETURN_IF_ERROR(RetryBasesCrashes(benchmarks));

  const bool counts = runners_.base.takes_counts() && runners_.candidate.takes_counts();
  for (const BenchmarkSamples& benchmark : benchmarks) {
    const std::string& name = benchmark.id.name;
    if (!benchmark.base.empty()) calibrated_.base[name] = benchmark.base[0].state;
    if (!benchmark.candidate.empty()) calibrated_.candidate[name] = benchmark.candidate[0].state;
    // A process uses one iteration count for all its benchmarks, so those that share a name get
    // none.
    if (benchmark.id.occurrence > 1) iterations_[name] = 0;
    if (!CanGoOn(benchmark)) continue;
    if (counts) {
      iterations_.try_emplace(
          name, std::min(benchmark.base[0].iterations, benchmark.candidate[0].iterations));
    }
    if (const Figure* const work = benchmark.base[0].Find(kWorkFigure))
      work_[name] = std::llround(work->repetitions.front());
  }
  return benchmarks;
}

size_t ProgramPair::MostInOneProcess(const Runner& runner, Names names) const {
  return std::min(runner.MostThatFit(names),
                  options_->per_process > 0 ? options_->per_process : names.size());
}

// A benchmark that only NEW can run counts as new and is not compared, so BASE gets a second try.
absl::Status ProgramPair::RetryBasesCrashes(std::vector<BenchmarkSamples>& benchmarks) {
  for (BenchmarkSamples& benchmark : benchmarks) {
    if (benchmark.base.empty() || benchmark.base[0].state < Sample::State::kFailed ||
        benchmark.candidate.empty() || !benchmark.candidate[0].measured())
      continue;
    XLA_DEV_ASSIGN_OR_RETURN(const Samples again,
                             runners_.base.Measure({&benchmark.id.name, 1}, options_->timing));
    benchmark.base.insert(benchmark.base.begin(), SampleOf(benchmark.id, again));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> ProgramPair::Rehearse(Runner& runner) const {
  const auto& states = &runner == &runners_.base ? calibrated_.base : calibrated_.candidate;
  std::vector<std::string> names;
  absl::flat_hash_set<std::string> awaited;
  for (const auto& [name, state] : states) {
    if (state != Sample::State::kCrashed) names.push_back(name);
    if (state == Sample::State::kMeasured) awaited.insert(name);
  }
  // A tracer slows a program that opens many files.
  const TimingOptions brief{
      .repetitions = 1, .min_time = kMicrosecond, .timeout = 4 * options_->timing.timeout};
  for (Names rest = names; !rest.empty();) {
    const Names batch = rest.first(MostInOneProcess(runner, rest));
    XLA_DEV_ASSIGN_OR_RETURN(const Samples samples, runner.Measure(batch, brief));
    for (const auto& [id, sample] : samples) {
      if (sample.state != Sample::State::kCrashed) awaited.erase(id.name);
    }
    rest = rest.subspan(batch.size());
  }
  return awaited.empty();
}

// A benchmark of `expected` that gives no result is no error here. The judge finds it missing.
absl::StatusOr<Samples> ProgramPair::RunEverything(Runner& runner, std::vector<std::string> names,
                                                   const Samples& expected, Activity activity,
                                                   std::vector<std::string>& warnings) {
  Samples all;
  for (Names rest = names; !rest.empty();) {
    const size_t count = MostInOneProcess(runner, rest);
    activity(rest.front());
    XLA_DEV_ASSIGN_OR_RETURN(Samples samples, runner.Measure(rest.first(count), options_->timing));
    calibration_ = {calibration_.wall + runner.last_wall(), calibration_.processes + 1,
                    calibration_.benchmarks + static_cast<double>(samples.size())};
    std::ranges::move(samples, std::back_inserter(all));
    rest = rest.subspan(count);
  }
  absl::flat_hash_set<std::string> known;
  for (const Samples* samples : {&std::as_const(all), &expected}) {
    for (const auto& sample : *samples) known.insert(sample.first.name);
  }
  std::erase_if(names, [&](const std::string& name) { return known.contains(name); });
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> lost, runner.BenchmarksAmong(names));
  if (!lost.empty()) {
    return InvalidArgument(
        "{}: the benchmark {} ran and left no result. A program that calls "
        "RunSpecifiedBenchmarks twice writes over its first report; register all benchmarks and "
        "call it once",
        runner.role(), Quote(lost.front()));
  }
  if (!names.empty()) {
    warnings.push_back(fmt::format("{} gave no result for {} of its list, such as {}.",
                                   &runner == &runners_.base ? "BASE" : "NEW",
                                   FormatCount(names.size(), "line"), Quote(names.front())));
  }
  return all;
}

// Estimates start-up time by comparing a process of one benchmark with the calibration runs.
absl::StatusOr<GateForecast> ProgramPair::ChooseProcesses(std::span<BenchmarkSamples* const> open) {
  const double each = calibration_.benchmarks / calibration_.processes;
  const double wall = static_cast<double>(calibration_.wall) / calibration_.processes;
  double start_up = 0;
  if (each > 1) {
    XLA_DEV_RETURN_IF_ERROR(
        runners_.base.Measure({&open.front()->id.name, 1}, options_->timing).status());
    const auto alone = static_cast<double>(runners_.base.last_wall());
    start_up = std::clamp(alone - (wall - alone) / (each - 1), 0.0, std::min(alone, 0.99 * wall));
  }
  const double cost = (wall - start_up) / each;
  // A process for each benchmark keeps a pair close in time and lets its count be fixed, which is
  // worth a short start-up. With a long start-up, benchmarks share until it is a tenth of the time.
  const bool starts_slowly = start_up > std::max(cost, 20.0 * kMillisecond);
  per_process_ = starts_slowly ? static_cast<size_t>(std::ceil(9 * start_up / cost)) : 1;
  if (options_->per_process > 0) per_process_ = options_->per_process;
  per_process_ = std::min(per_process_, open.size());
  const double round =
      2 * (cost * static_cast<double>(open.size()) +
           start_up * static_cast<double>(DivideRoundingUp(std::ssize(open), per_process_)));
  return GateForecast{open.size(), per_process_, std::llround(round)};
}

absl::Status ProgramPair::RunRound(std::span<BenchmarkSamples* const> open, std::mt19937_64& random,
                                   Activity activity) {
  std::vector<std::string> names;
  absl::flat_hash_map<std::string, std::vector<BenchmarkSamples*>> by_name;
  for (BenchmarkSamples* benchmark : open) {
    const std::string& name = benchmark->id.name;
    if (by_name[name].empty()) names.push_back(name);
    by_name[name].push_back(benchmark);
  }
  for (Names rest = names; !rest.empty();) {
    const Names batch = rest.first(std::min(per_process_, runners_.base.MostThatFit(rest)));
    std::vector<BenchmarkSamples*> served;
    for (const std::string& name : batch)
      std::ranges::copy(by_name[name], std::back_inserter(served));
    activity(batch.front());
    XLA_DEV_RETURN_IF_ERROR(RunPair(batch, served, /*candidate_first=*/random() % 2 == 1));
    rest = rest.subspan(batch.size());
  }
  return absl::OkStatus();
}

absl::Status ProgramPair::RunPair(Names names, std::span<BenchmarkSamples* const> served,
                                  bool candidate_first) {
  TimingOptions timing = options_->timing;
  if (per_process_ == 1) timing.iterations = iterations_[names.front()];
  std::map<std::string, int64_t> work;
  for (const std::string& name : names) {
    if (work_.contains(name)) work[runners_.base.OwnName(name)] = work_[name];
  }
  ShareWork(work);

  auto& [base, candidate] = runners_;
  XLA_DEV_ASSIGN_OR_RETURN(const Samples first,
                           (candidate_first ? candidate : base).Measure(names, timing));
  XLA_DEV_ASSIGN_OR_RETURN(const Samples second,
                           (candidate_first ? base : candidate).Measure(names, timing));
  for (BenchmarkSamples* benchmark : served) {
    benchmark->base.push_back(SampleOf(benchmark->id, candidate_first ? second : first));
    benchmark->candidate.push_back(SampleOf(benchmark->id, candidate_first ? first : second));
    benchmark->candidate_first.push_back(candidate_first);
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::gate
