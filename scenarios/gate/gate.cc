#include "scenarios/gate/gate.h"

#include <algorithm>
#include <random>
#include <set>

#include <absl/container/flat_hash_set.h>

#include "reports/gate/decide.h"
#include "reports/gate/judge.h"
#include "scenarios/gate/own_code.h"
#include "scenarios/gate/program_pair.h"
#include "scenarios/worker/environment.h"
#include "system/command_line.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

std::set<std::string> NamesOnEitherSide(ProgramPair& program) {
  const auto& [base, candidate] = program.runners();
  std::set<std::string> names(base.names().begin(), base.names().end());
  names.insert(candidate.names().begin(), candidate.names().end());
  return names;
}

class Gate {
 public:
  Gate(const GateOptions& options, const Policy& policy, const GateObserver& observer,
       GateSamples& samples)
      : options_(options), policy_(policy), observer_(observer), samples_(samples) {}

  absl::Status Run(Launcher& launcher) {
    XLA_DEV_RETURN_IF_ERROR(OpenPrograms(launcher));
    AnnounceGate();
    XLA_DEV_ASSIGN_OR_RETURN(const absl::flat_hash_set<std::string> chosen, ChooseNames());
    XLA_DEV_RETURN_IF_ERROR(CountExactFigures(chosen));
    XLA_DEV_RETURN_IF_ERROR(Calibrate(chosen));
    if (options_.checkouts != nullptr) XLA_DEV_RETURN_IF_ERROR(ProveOwnCode(launcher));
    if (options_.only_proves_own_code) return absl::OkStatus();
    has_samples_ = true;
    return undecided() > 0 ? RunRounds() : absl::OkStatus();
  }

  bool has_samples() const { return has_samples_; }

  // Profiles up to `most` regressions, the worst first. The verdict stands whatever happens here.
  absl::Status ExplainRegressions(size_t most) {
    XLA_DEV_ASSIGN_OR_RETURN(const Judgement judgement, Judge(samples_, policy_));
    const std::vector<std::string> changed = options_.checkouts != nullptr
                                                 ? options_.checkouts->ChangedFiles()
                                                 : std::vector<std::string>();
    size_t explained = 0;
    bool has_profiled = false;
    for (const BenchmarkVerdict& one : judgement.verdicts) {
      if (one.result != BenchmarkVerdict::Result::kRegressed || ++explained > most) continue;
      BenchmarkSamples& benchmark = samples_.benchmarks[one.benchmark];
      auto& [base, candidate] = owners_[one.benchmark]->pair.runners();
      observer_.progress(1, "profiling " + benchmark.id.name, false);
      benchmark.explanation =
          ExplainRegression(base, candidate, benchmark, one, changed, options_.timing.timeout)
              .value_or(std::nullopt);
      has_profiled |= benchmark.explanation.has_value();
      if (!benchmark.explanation || benchmark.explanation->empty()) {
        samples_.changed_files = changed;
        continue;
      }
      if (options_.checkouts != nullptr) options_.checkouts->NameFromRoot(*benchmark.explanation);
    }
    if (explained > most && has_profiled)
      samples_.warnings.push_back(
          fmt::format("Only the worst {} of {} regressions were profiled. --filter chooses others.",
                      most, explained));
    return absl::OkStatus();
  }

 private:
  struct Program {
    ProgramPair pair;
    std::vector<BenchmarkSamples*> open;  // The benchmarks that are not yet decided.
    bool is_compared = false;             // Both sides have measured one of its benchmarks.
  };

  absl::Status RunRounds() {
    XLA_DEV_RETURN_IF_ERROR(Forecast());
    XLA_DEV_RETURN_IF_ERROR(Review());
    for (pairs_ = 1; pairs_ <= kCheckpoints.back() && undecided() > 0; ++pairs_) {
      if (options_.fails_fast && !failed_.empty()) {
        samples_.stopped_at_failure = true;
        break;
      }
      XLA_DEV_RETURN_IF_ERROR(RunRound());
    }
    return absl::OkStatus();
  }

  absl::Status OpenPrograms(Launcher& launcher) {
    absl::flat_hash_set<std::string> seen;
    absl::flat_hash_set<std::string> shared;
    for (const BothSides<SideCommand>& commands : options_.programs) {
      observer_.progress(0, "listing the benchmarks", false);
      XLA_DEV_ASSIGN_OR_RETURN(Sources sources,
                               OpenSources(options_.harness, commands, launcher,
                                           options_.timing.timeout, samples_.warnings));
      programs_.push_back({ProgramPair(
          {Runner(commands.base.role, std::move(sources.base), samples_.base),
           Runner(commands.candidate.role, std::move(sources.candidate), samples_.candidate)},
          options_)});
      for (const std::string& name : NamesOnEitherSide(programs_.back().pair)) {
        if (!seen.insert(name).second) shared.insert(name);
      }
    }
    for (size_t i = 0; i < programs_.size(); ++i) {
      auto& [base, candidate] = programs_[i].pair.runners();
      for (Runner* runner : {&base, &candidate})
        runner->Qualify(shared, " [" + options_.programs[i].candidate.text + "]");
    }
    return absl::OkStatus();
  }

  // Applies the filter and the shard. The policy's patterns are checked against the whole suite.
  absl::StatusOr<absl::flat_hash_set<std::string>> ChooseNames() {
    std::vector<BenchmarkId> all;
    for (Program& program : programs_) {
      for (const std::string& name : NamesOnEitherSide(program.pair)) all.push_back({name});
    }
    absl::flat_hash_set<std::string> chosen;
    Shard& shard = samples_.shard;
    size_t kept = 0;
    for (const BenchmarkId& id : all) {
      if (options_.filter.Keeps(id.name) && kept++ % shard.count == shard.number - 1)
        chosen.insert(id.name);
    }
    if (kept == 0) {
      return InvalidArgument("--filter matches no benchmark. Names look like {}",
                             Quote(all.back().name));
    }
    if (kept < shard.count) {
      return InvalidArgument("--shard asks for {} shards of only {}", shard.count,
                             FormatCount(kept, "benchmark"));
    }
    if (shard.count > 1) shard.suite_size = kept;
    XLA_DEV_RETURN_IF_ERROR(options_.written_policy.CheckPatterns(all, samples_.warnings));
    return chosen;
  }

  absl::Status CountExactFigures(const absl::flat_hash_set<std::string>& chosen) {
    const auto is_counted = [&](const Metric& metric) {
      return metric.is_exact() ||
             (metric.figure == kMemoryFigure && options_.harness == Harness::kPytest);
    };
    for (Program& program : programs_) {
      for (Runner* runner : {&program.pair.runners().base, &program.pair.runners().candidate}) {
        for (const std::string& name : runner->names()) {
          const BenchmarkRules rules = policy_.RulesFor({name});
          if (!chosen.contains(name) ||
              !(is_counted(rules.metric) ||
                std::ranges::any_of(rules.limits, is_counted, &Limit::metric)))
            continue;
          observer_.progress(0, "counting for " + name, false);
          XLA_DEV_RETURN_IF_ERROR(runner->Count(name, options_.timing.timeout));
        }
      }
    }
    return absl::OkStatus();
  }

  // The samples of the calibration are kept only for what cannot be paired, or needs no pairs.
  absl::Status Calibrate(const absl::flat_hash_set<std::string>& chosen) {
    std::vector<BenchmarkSamples> all;
    const auto activity = [&](const std::string& name) {
      observer_.progress(0, "calibrating " + name, false);
    };
    for (Program& program : programs_) {
      XLA_DEV_ASSIGN_OR_RETURN(std::vector<BenchmarkSamples> benchmarks,
                               program.pair.Calibrate(chosen, activity, samples_.warnings));
      std::ranges::move(benchmarks, std::back_inserter(all));
      owners_.resize(all.size(), &program);
    }
    samples_.benchmarks = std::move(all);
    XLA_DEV_ASSIGN_OR_RETURN(const Judgement judgement, Judge(samples_, policy_));
    absl::flat_hash_set<size_t> decided;
    for (const BenchmarkVerdict& one : judgement.verdicts) {
      if (one.is_exact) decided.insert(one.benchmark);
    }
    for (size_t i = 0; i < owners_.size(); ++i) {
      BenchmarkSamples& benchmark = samples_.benchmarks[i];
      owners_[i]->is_compared |= CanGoOn(benchmark);
      if (!CanGoOn(benchmark) || decided.contains(i)) continue;
      benchmark = {benchmark.id};
      owners_[i]->open.push_back(&benchmark);
    }
    gated_ = undecided();
    return absl::OkStatus();
  }

  // Runs each program once more on each side, under a tracer. No sample comes from those runs.
  absl::Status ProveOwnCode(Launcher& launcher) {
    observer_.progress(0, "watching which files each side reads", false);
    for (size_t i = 0; i < programs_.size(); ++i) {
      CodeEvidence evidence{.is_compared = programs_[i].is_compared,
                            .new_build = options_.new_build};
      const auto trace = [&](Runner& runner, const SideCommand& command, TracedRun& run) {
        run = {command.role, SplitWords(command.text)->front()};
        XLA_DEV_ASSIGN_OR_RETURN(run.files, launcher.Trace([&] {
          XLA_DEV_ASSIGN_OR_RETURN(run.is_whole, programs_[i].pair.Rehearse(runner));
          return absl::OkStatus();
        }));
        return absl::OkStatus();
      };
      BothSides<Runner>& runners = programs_[i].pair.runners();
      const BothSides<SideCommand>& commands = options_.programs[i];
      XLA_DEV_RETURN_IF_ERROR(trace(runners.base, commands.base, evidence.runs.base));
      evidence.new_run = Period::Begin();
      if (BuildsAsItRuns(*options_.checkouts, evidence))
        XLA_DEV_RETURN_IF_ERROR(options_.checkouts->RedateNew());
      XLA_DEV_RETURN_IF_ERROR(
          trace(runners.candidate, commands.candidate, evidence.runs.candidate));
      XLA_DEV_ASSIGN_OR_RETURN(const bool read_the_same_files,
                               CheckOwnCode(*options_.checkouts, evidence, options_.may_share));
      if (read_the_same_files) {
        samples_.warnings.push_back(fmt::format("The change touches no file that {} reads.",
                                                Quote(commands.candidate.text)));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Forecast() {
    GateForecast all;
    for (Program& program : programs_) {
      if (program.open.empty()) continue;
      XLA_DEV_ASSIGN_OR_RETURN(const GateForecast one, program.pair.ChooseProcesses(program.open));
      all = {gated_, std::max(all.per_process, one.per_process), all.round + one.round};
    }
    observer_.forecast(all);
    return absl::OkStatus();
  }

  absl::Status RunRound() {
    const size_t before = undecided();
    for (Program& program : programs_) {
      XLA_DEV_RETURN_IF_ERROR(program.pair.RunRound(
          program.open, random_, [&](const std::string& /*name*/) { ShowProgress(false); }));
      std::erase_if(program.open, [](const BenchmarkSamples* one) { return !CanGoOn(*one); });
    }
    const bool is_checkpoint = std::ranges::count(kCheckpoints, pairs_) > 0;
    if (is_checkpoint || undecided() < before) XLA_DEV_RETURN_IF_ERROR(Review(is_checkpoint));
    if (is_checkpoint) ShowProgress(true);
    return absl::OkStatus();
  }

  // The same judge gives the final verdict, so the two cannot disagree.
  absl::Status Review(bool is_checkpoint = false) {
    XLA_DEV_ASSIGN_OR_RETURN(Judgement judgement, Judge(samples_, policy_));
    absl::flat_hash_set<const BenchmarkSamples*> wanted;
    for (const BenchmarkVerdict& one : judgement.verdicts) {
      if (one.wants_more_pairs) wanted.insert(&samples_.benchmarks[one.benchmark]);
    }
    absl::flat_hash_set<const BenchmarkSamples*> still_open;
    for (Program& program : programs_) {
      if (is_checkpoint)
        std::erase_if(program.open, [&](const auto* one) { return !wanted.contains(one); });
      still_open.insert(program.open.begin(), program.open.end());
    }
    std::erase_if(judgement.verdicts, [&](const BenchmarkVerdict& one) {
      return one.effect != Verdict::kFail ||
             still_open.contains(&samples_.benchmarks[one.benchmark]) ||
             !failed_.insert(one.benchmark).second;
    });
    if (!judgement.verdicts.empty()) observer_.failures(samples_, judgement.verdicts);
    return absl::OkStatus();
  }

  void ShowProgress(bool is_milestone) const {
    const size_t rounds_left = kUsualMostPairs + 1 - std::min(pairs_, kUsualMostPairs);
    const double left = static_cast<double>(undecided() * rounds_left) / kUsualMostPairs;
    observer_.progress(1 - left / static_cast<double>(gated_),
                       fmt::format("pair {}, {} of {} undecided", pairs_, undecided(), gated_),
                       is_milestone);
  }

  size_t undecided() const {
    size_t count = 0;
    for (const Program& program : programs_) count += program.open.size();
    return count;
  }

  const GateOptions& options_;
  const Policy& policy_;
  const GateObserver& observer_;
  GateSamples& samples_;
  std::mt19937_64 random_{options_.seed};

  std::vector<Program> programs_;
  std::vector<Program*> owners_;  // The program of each benchmark.
  size_t gated_ = 0;
  size_t pairs_ = 0;
  bool has_samples_ = false;
  absl::flat_hash_set<size_t> failed_;  // The benchmarks that the observer has been told of.
};

}  // namespace

absl::StatusOr<GateSamples> GatherPairs(const GateOptions& options, const Policy& policy,
                                        const GateObserver& observer) {
  GateSamples samples{.paired = true,
                      .of_checkouts = options.checkouts != nullptr,
                      .seed = options.seed,
                      .shard = options.shard,
                      .base = options.sides.base,
                      .candidate = options.sides.candidate,
                      .warnings = options.warnings};
  XLA_DEV_ASSIGN_OR_RETURN(Launcher launcher, Launcher::Create(options.budget));
  Gate gate(options, policy, observer, samples);
  absl::Status status = gate.Run(launcher);
  if (!status.ok() && !absl::IsCancelled(status)) return status;
  if (!launcher.killed().empty()) {
    samples.warnings.push_back(fmt::format(
        "A run left {} running, and the gate killed that each time. If it is a server, every run "
        "pays for its start, which hides changes in the rest; let the program start it outside the "
        "timing.",
        NameFirstFew({launcher.killed().begin(), launcher.killed().end()})));
  }
  samples.interrupted = StopSignal() != 0;
  samples.out_of_budget = !status.ok() && !samples.interrupted;
  if (samples.interrupted || !gate.has_samples()) return samples;
  launcher.LiftBudget();
  XLA_DEV_RETURN_IF_ERROR(gate.ExplainRegressions(options.budget > 0 ? 3 : 20));
  return samples;
}

}  // namespace xla_dev::gate
