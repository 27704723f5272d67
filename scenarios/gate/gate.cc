#include "scenarios/gate/gate.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "reports/gate/decide.h"
#include "reports/gate/judge.h"
#include "scenarios/gate/sources/benchmark_program.h"
#include "scenarios/worker/environment.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

using Names = std::span<const std::string>;
using Samples = std::vector<std::pair<BenchmarkId, Sample>>;

// One side: its program, and what has been learnt of it.
class Runner {
 public:
  Runner(const char* flag, BenchmarkProgram program, Side& side)
      : flag_(flag), program_(std::move(program)), side_(side) {}

  const char* flag() const { return flag_; }

  const BenchmarkProgram& program() const { return program_; }
  Nanos last_wall() const { return last_wall_; }

  // After a crash, reruns each of `names` alone and blames those that crash again, or else all.
  absl::StatusOr<Samples> Measure(Names names, const TimingOptions& timing) {
    XLA_DEV_ASSIGN_OR_RETURN(BenchmarkProgram::Measurement result, program_.Measure(names, timing));
    last_wall_ = result.wall;
    if (!result.misfit.empty() && side_.machines.empty())
      return InvalidArgument("{}: {}", flag_, result.misfit);
    if (result.crash.empty()) {
      if (!result.run.samples.empty()) side_.AddMachine(result.run.machine);
      return std::move(result.run.samples);
    }
    Samples samples;
    Nanos wall = 0;
    for (size_t i = 0; names.size() > 1 && i < names.size(); ++i) {
      XLA_DEV_ASSIGN_OR_RETURN(Samples alone, Measure(names.subspan(i, 1), timing));
      std::ranges::move(alone, std::back_inserter(samples));
      wall += last_wall_;
    }
    last_wall_ = wall;
    const auto crashed = [](const auto& one) {
      return one.second.state == Sample::State::kCrashed;
    };
    // The time limit is for one benchmark, so several may outlast it together.
    if (std::ranges::any_of(samples, crashed) || (result.timed_out && !samples.empty()))
      return samples;
    samples.clear();
    for (const std::string& name : names)
      samples.push_back({{name}, {Sample::State::kCrashed, result.crash}});
    return samples;
  }

 private:
  const char* const flag_;
  const BenchmarkProgram program_;
  Side& side_;
  Nanos last_wall_ = 0;
};

Sample SampleOf(const BenchmarkId& id, const Samples& samples) {
  for (const auto& [other, sample] : samples) {
    if (other == id || (other.name == id.name && sample.state == Sample::State::kCrashed))
      return sample;
  }
  return {Sample::State::kAbsent};
}

class Gate {
 public:
  Gate(const GateOptions& options, const Policy& policy, const GateObserver& observer,
       GateSamples& samples, BenchmarkProgram base, BenchmarkProgram candidate)
      : options_(options),
        policy_(policy),
        observer_(observer),
        samples_(samples),
        base_("--base", std::move(base), samples.base),
        candidate_("--new", std::move(candidate), samples.candidate) {}

  absl::Status Run() {
    XLA_DEV_RETURN_IF_ERROR(CheckNames());
    XLA_DEV_RETURN_IF_ERROR(Calibrate());
    if (open_.empty()) return absl::OkStatus();
    XLA_DEV_RETURN_IF_ERROR(ChooseProcesses());
    const auto gated = static_cast<double>(open_.size());
    for (size_t pairs = 1; pairs <= kCheckpoints.back() && !open_.empty(); ++pairs) {
      const size_t rounds_left = kUsualMostPairs + 1 - std::min(pairs, kUsualMostPairs);
      const double left = static_cast<double>(open_.size() * rounds_left) / kUsualMostPairs;
      observer_.progress(1 - left / gated,
                         fmt::format("pair {}, {} undecided", pairs, open_.size()));
      XLA_DEV_RETURN_IF_ERROR(RunRound());
      if (std::ranges::count(kCheckpoints, pairs) > 0) XLA_DEV_RETURN_IF_ERROR(DropDecided());
    }
    return absl::OkStatus();
  }

 private:
  // The policy is for the whole program, whatever the filter leaves of it.
  absl::Status CheckNames() {
    std::vector<BenchmarkId> all;
    for (const Runner* runner : {&base_, &candidate_}) {
      for (const std::string& name : runner->program().names()) all.push_back({name});
    }
    if (std::ranges::none_of(
            all, [&](const BenchmarkId& id) { return options_.filter.Keeps(id.name); })) {
      return InvalidArgument("--filter matches no benchmark. Names look like {}",
                             Quote(all.back().name));
    }
    return policy_.CheckPatterns(all, samples_.warnings);
  }

  // Runs everything once on each side. That shows what works, and how many iterations fill the
  // minimum time. These samples are kept only for what cannot be paired.
  absl::Status Calibrate() {
    StoredRuns base{.source = samples_.base.source};
    StoredRuns candidate{.source = samples_.candidate.source};
    XLA_DEV_ASSIGN_OR_RETURN(base.runs.emplace_back().samples, RunEverything(base_, {}));
    XLA_DEV_ASSIGN_OR_RETURN(candidate.runs.emplace_back().samples,
                             RunEverything(candidate_, base.runs.back().samples));
    samples_.benchmarks = Collate(std::move(base), std::move(candidate)).benchmarks;
    XLA_DEV_RETURN_IF_ERROR(Judge(samples_, policy_).status());

    const bool counts = base_.program().takes_counts() && candidate_.program().takes_counts();
    for (size_t i = 0; i < samples_.benchmarks.size(); ++i) {
      BenchmarkSamples& benchmark = samples_.benchmarks[i];
      if (!CanGoOn(benchmark)) continue;
      iterations_[i] =
          counts ? std::min(benchmark.base[0].iterations, benchmark.candidate[0].iterations) : 0;
      if (const Figure* const work = benchmark.base[0].Find(kWorkFigure))
        work_[i] = std::llround(work->repetitions.front());
      benchmark = {benchmark.id};
      open_.push_back(i);
    }
    return absl::OkStatus();
  }

  // One of `expected` that gives no result is left for the judge, as missing.
  absl::StatusOr<Samples> RunEverything(Runner& runner, const Samples& expected) {
    std::vector<std::string> names = runner.program().names();
    std::erase_if(names, [&](const std::string& name) { return !options_.filter.Keeps(name); });
    Samples all;
    for (Names rest = names; !rest.empty();) {
      const size_t count = std::min(BenchmarkProgram::MostThatFit(rest),
                                    options_.per_process > 0 ? options_.per_process : rest.size());
      observer_.progress(0, "calibrating " + rest.front());
      XLA_DEV_ASSIGN_OR_RETURN(Samples samples, runner.Measure(rest.first(count), options_.timing));
      calibration_ = {calibration_.wall + runner.last_wall(), calibration_.processes + 1,
                      calibration_.benchmarks + static_cast<double>(samples.size())};
      std::ranges::move(samples, std::back_inserter(all));
      rest = rest.subspan(count);
    }
    absl::flat_hash_set<std::string> reported;
    for (const auto& sample : all) reported.insert(sample.first.name);
    std::erase_if(names, [&](const std::string& name) { return reported.contains(name); });
    for (const auto& sample : expected) std::erase(names, sample.first.name);
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<std::string> lost,
                             runner.program().BenchmarksAmong(names));
    if (!lost.empty()) {
      return InvalidArgument(
          "{}: the benchmark {} ran and left no result. A program that calls "
          "RunSpecifiedBenchmarks twice writes over its first report; register all benchmarks and "
          "call it once",
          runner.flag(), Quote(lost.front()));
    }
    if (!names.empty()) {
      samples_.warnings.push_back(fmt::format(
          "{} gave no result for {} of its list, such as {}.", &runner == &base_ ? "BASE" : "NEW",
          FormatCount(names.size(), "line"), Quote(names.front())));
    }
    return all;
  }

  // A process of one benchmark and those of many give a process's start-up and a benchmark's cost.
  absl::Status ChooseProcesses() {
    const double each = calibration_.benchmarks / calibration_.processes;
    const double wall = static_cast<double>(calibration_.wall) / calibration_.processes;
    double start_up = 0;
    if (each > 1) {
      XLA_DEV_RETURN_IF_ERROR(
          base_.Measure({&samples_.benchmarks[open_.front()].id.name, 1}, options_.timing)
              .status());
      const auto alone = static_cast<double>(base_.last_wall());
      start_up = std::clamp(alone - (wall - alone) / (each - 1), 0.0, std::min(alone, 0.99 * wall));
    }
    const double cost = (wall - start_up) / each;
    // A process to itself keeps a pair close in time and lets its count be fixed, which is worth a
    // short start-up. A longer one is kept to a tenth of the time.
    const bool starts_slowly = start_up > std::max(cost, 20.0 * kMillisecond);
    per_process_ = starts_slowly ? static_cast<size_t>(std::ceil(9 * start_up / cost)) : 1;
    if (options_.per_process > 0) per_process_ = options_.per_process;
    per_process_ = std::min(per_process_, open_.size());
    const double round =
        2 * (cost * static_cast<double>(open_.size()) +
             start_up * static_cast<double>(DivideRoundingUp(std::ssize(open_), per_process_)));
    observer_.forecast({open_.size(), per_process_, std::llround(start_up), std::llround(round)});
    return absl::OkStatus();
  }

  absl::Status RunRound() {
    std::vector<std::string> names;
    absl::flat_hash_map<std::string, std::vector<size_t>> benchmarks;
    for (const size_t i : open_) {
      const std::string& name = samples_.benchmarks[i].id.name;
      if (benchmarks[name].empty()) names.push_back(name);
      benchmarks[name].push_back(i);
    }
    for (Names rest = names; !rest.empty();) {
      const Names batch = rest.first(std::min(per_process_, BenchmarkProgram::MostThatFit(rest)));
      std::vector<size_t> served;
      for (const std::string& name : batch)
        std::ranges::copy(benchmarks[name], std::back_inserter(served));
      XLA_DEV_RETURN_IF_ERROR(RunPair(batch, served));
      rest = rest.subspan(batch.size());
    }
    std::erase_if(open_, [&](size_t i) { return !CanGoOn(samples_.benchmarks[i]); });
    return absl::OkStatus();
  }

  absl::Status RunPair(Names names, const std::vector<size_t>& served) {
    TimingOptions timing = options_.timing;
    // A process uses one iteration count for all its benchmarks, even those that share a name.
    const bool alone =
        per_process_ == 1 && std::ranges::count(samples_.benchmarks, BenchmarkId{names[0], 2},
                                                &BenchmarkSamples::id) == 0;
    if (alone) timing.iterations = iterations_[served.front()];
    std::map<std::string, int64_t> work;
    for (const size_t i : served) {
      if (work_.contains(i)) work[samples_.benchmarks[i].id.name] = work_[i];
    }
    ShareWork(work);

    const bool candidate_first = random_() % 2 == 1;
    XLA_DEV_ASSIGN_OR_RETURN(const Samples first,
                             (candidate_first ? candidate_ : base_).Measure(names, timing));
    XLA_DEV_ASSIGN_OR_RETURN(const Samples second,
                             (candidate_first ? base_ : candidate_).Measure(names, timing));
    for (const size_t i : served) {
      BenchmarkSamples& benchmark = samples_.benchmarks[i];
      benchmark.base.push_back(SampleOf(benchmark.id, candidate_first ? second : first));
      benchmark.candidate.push_back(SampleOf(benchmark.id, candidate_first ? first : second));
      benchmark.candidate_first.push_back(candidate_first);
    }
    return absl::OkStatus();
  }

  static bool CanGoOn(const BenchmarkSamples& benchmark) {
    return !benchmark.base.empty() && benchmark.base.back().measured() &&
           !benchmark.candidate.empty() && benchmark.candidate.back().measured();
  }

  // The same judge gives the final verdict, so the two cannot disagree.
  absl::Status DropDecided() {
    XLA_DEV_ASSIGN_OR_RETURN(const Judgement judgement, Judge(samples_, policy_));
    for (const BenchmarkVerdict& one : judgement.verdicts) {
      if (!one.wants_more_pairs) std::erase(open_, one.benchmark);
    }
    return absl::OkStatus();
  }

  const GateOptions& options_;
  const Policy& policy_;
  const GateObserver& observer_;
  GateSamples& samples_;
  Runner base_;
  Runner candidate_;
  std::mt19937_64 random_{options_.seed};

  struct {
    Nanos wall = 0;
    double processes = 0;
    double benchmarks = 0;
  } calibration_;
  size_t per_process_ = 1;
  std::vector<size_t> open_;  // The benchmarks that are not yet decided.
  absl::flat_hash_map<size_t, int64_t> iterations_;
  absl::flat_hash_map<size_t, int64_t> work_;  // What BASE chose, of the cases that calibrate.
};

absl::Status Gather(const GateOptions& options, const Policy& policy, const GateObserver& observer,
                    GateSamples& samples) {
  XLA_DEV_ASSIGN_OR_RETURN(const Launcher launcher, Launcher::Create(options.budget));
  observer.progress(0, "listing the benchmarks");
  auto base = BenchmarkProgram::Open(options.base, launcher, options.timing.timeout);
  XLA_DEV_RETURN_IF_ERROR(Annotate(base.status(), "--base"));
  auto candidate = BenchmarkProgram::Open(options.candidate, launcher, options.timing.timeout);
  XLA_DEV_RETURN_IF_ERROR(Annotate(candidate.status(), "--new"));
  AnnounceGate();
  return Gate(options, policy, observer, samples, *std::move(base), *std::move(candidate)).Run();
}

}  // namespace

absl::StatusOr<GateSamples> GatherPairs(const GateOptions& options, const Policy& policy,
                                        const GateObserver& observer) {
  GateSamples samples{.paired = true,
                      .seed = options.seed,
                      .base = {options.base},
                      .candidate = {options.candidate}};
  absl::Status status = Gather(options, policy, observer, samples);
  if (!status.ok() && !absl::IsCancelled(status)) return status;
  samples.interrupted = StopSignal() != 0;
  samples.out_of_budget = !status.ok() && !samples.interrupted;
  return samples;
}

}  // namespace xla_dev::gate
