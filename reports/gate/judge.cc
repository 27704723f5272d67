#include "reports/gate/judge.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "reports/gate/decide.h"
#include "reports/importers/run.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
namespace {

using Result = BenchmarkVerdict::Result;

// One side of a benchmark, by one metric.
struct SideValues {
  SideValues(const std::vector<Sample>& samples, const Metric& metric) : processes(samples.size()) {
    for (const Sample& sample : samples) {
      if (!sample.measured()) {
        Note(sample.state, sample.message);
      } else if (const absl::StatusOr<double> value = metric.Of(sample); value.ok()) {
        values.push_back(*value);
        costs.push_back(ProcessCost::Of(sample, metric, *value));
      } else {
        lacks_figure = lacks_figure || absl::IsNotFound(value.status());
        Note(Sample::State::kFailed, Message(value.status()));
      }
    }
    if (samples.empty()) worst = Sample::State::kAbsent;
  }

  void Note(Sample::State state, const std::string& why) {
    if (state > worst) message = why;
    worst = std::max(worst, state);
  }

  bool whole() const { return worst == Sample::State::kMeasured; }
  bool failed() const { return worst >= Sample::State::kFailed; }

  // "skipped in NEW: no GPU".
  std::string Describe(std::string_view side) const {
    const std::string some =
        values.empty() ? ""
                       : fmt::format("{} of {} runs of ", processes - values.size(), processes);
    return fmt::format("{} in {}{}{}{}", NameOf(worst), some, side, message.empty() ? "" : ": ",
                       message);
  }

  size_t processes;
  std::vector<double> values;
  Costs costs;
  Sample::State worst = Sample::State::kMeasured;
  std::string message;
  bool lacks_figure = false;
};

const Sample* FirstMeasured(const BenchmarkSamples& benchmark) {
  for (const std::vector<Sample>* side : {&benchmark.base, &benchmark.candidate}) {
    const auto found = std::ranges::find_if(*side, &Sample::measured);
    if (found != side->end()) return &*found;
  }
  return nullptr;
}

// Only the first samples count, so that a later failure does not change the others' risk.
bool IsGated(const BenchmarkSamples& benchmark) {
  return !benchmark.base.empty() && benchmark.base[0].measured() && !benchmark.candidate.empty() &&
         benchmark.candidate[0].measured();
}

void Settle(BenchmarkVerdict& verdict, Result result, Verdict effect, std::string message) {
  verdict.result = result;
  verdict.effect = effect;
  verdict.message = std::move(message);
  verdict.suspect = verdict.wants_more_pairs = false;
}

// Settles a benchmark that one side did not measure in full. False if both did.
bool SettleGap(const SideValues& base, const SideValues& candidate, const BenchmarkRules& rules,
               const GateSamples& samples, BenchmarkVerdict& verdict) {
  const Verdict fails = rules.may_be_missing ? Verdict::kPass : Verdict::kFail;
  const std::string allowed = rules.may_be_missing ? " (allowed)" : "";
  const Result gap = candidate.failed() ? Result::kFailed : Result::kMissing;
  const bool was_measured = !base.values.empty();
  // A commit from before the change is not the change's fault, but a given command is the user's.
  const bool excuses_crashes = samples.of_checkouts && !was_measured && base.failed();
  // If some runs of BASE lack the benchmark too, the program does not always run it.
  const bool sometimes_run = candidate.worst == Sample::State::kAbsent &&
                             base.worst == Sample::State::kAbsent && !candidate.values.empty();

  if (!candidate.whole() && !sometimes_run) {
    const bool crashed = std::max(base.worst, candidate.worst) == Sample::State::kCrashed;
    if (was_measured || (crashed && !excuses_crashes) || (candidate.failed() && !base.failed())) {
      Settle(verdict, crashed ? Result::kFailed : gap, fails,
             candidate.Describe("NEW") +
                 (base.worst == Sample::State::kCrashed ? "; " + base.Describe("BASE") : "") +
                 allowed);
    } else {
      // The change did not cause this failure, but a failing benchmark cannot pass.
      const bool broken = candidate.failed() && !rules.may_be_missing;
      Settle(verdict, gap, broken ? Verdict::kInconclusive : Verdict::kPass,
             candidate.Describe("NEW") + " (not measured in BASE either)");
      if (broken) verdict.Suspect(verdict.message + "; mend it, or name it with --allow-missing");
    }
  } else if ((base.worst == Sample::State::kCrashed && !excuses_crashes) ||
             (samples.paired && was_measured && !base.whole())) {
    Settle(verdict, Result::kFailed, fails, base.Describe("BASE") + allowed);
  } else if (!was_measured) {
    Settle(
        verdict, Result::kNew, Verdict::kPass,
        base.processes == 0 || base.worst == Sample::State::kAbsent ? "" : base.Describe("BASE"));
  } else {
    return false;
  }
  return true;
}

std::optional<std::string> WhyWorkDiffers(const BenchmarkSamples& benchmark, const Metric& metric) {
  std::vector<Work> seen;
  for (const std::vector<Sample>* side : {&benchmark.base, &benchmark.candidate}) {
    for (const Sample& sample : *side) {
      if (!sample.measured()) continue;
      const Work work = Work::Of(benchmark.id, sample, metric.figure);
      for (const Work& earlier : seen) {
        if (std::optional<std::string> why = work.WhyDifferent(earlier)) return why;
      }
      if (std::ranges::count(seen, work) == 0) seen.push_back(work);
    }
  }
  return std::nullopt;
}

void ApplyLimits(const BenchmarkSamples& benchmark, const BenchmarkRules& rules,
                 BenchmarkVerdict& verdict) {
  for (const Limit& limit : rules.limits) {
    const bool is_of_memory = limit.metric.figure == kMemoryFigure;
    const SideValues reading(
        benchmark.candidate,
        is_of_memory ? limit.metric.SettledBy(*FirstMeasured(benchmark)) : limit.metric);
    const char* const bound = limit.is_floor ? "floor" : "ceiling";
    const double value = Median(reading.values);
    if (reading.failed()) {
      Settle(verdict, Result::kFailed, Verdict::kFail,
             fmt::format("its {} cannot be checked: {}", bound, reading.message));
    } else if (limit.is_floor ? value < limit.value : value > limit.value) {
      Settle(verdict, Result::kFailed, Verdict::kFail,
             fmt::format("its {} of {} is {} the {} of {}", limit.metric.name,
                         limit.metric.Format(value), limit.is_floor ? "below" : "above", bound,
                         limit.metric.Format(limit.value)));
    }
  }
}

void Decide(const BenchmarkCosts& costs, const BenchmarkRules& rules, const GateSamples& samples,
            size_t gated, BenchmarkVerdict& verdict) {
  if (samples.paired) {
    DecideByPairs(costs, gated, samples.out_of_budget, verdict);
  } else if (costs.fewest_runs() > 1) {
    DecideByRuns(costs, gated, verdict);
  } else {
    DecideByOneRun(rules.threshold.has_value(), verdict);
  }
}

bool NowCompilesAtEveryCall(const BenchmarkSamples& benchmark) {
  const Metric per_call{.figure = kRecompilesFigure, .kind = Metric::Kind::kCounter};
  return per_call.Of(benchmark.base.front()).value_or(1) < 1 &&
         per_call.Of(benchmark.candidate.front()).value_or(0) >= 1;
}

// Fills in `costs` if the two sides can be compared.
absl::StatusOr<BenchmarkVerdict> JudgeBenchmark(const BenchmarkSamples& benchmark,
                                                const BenchmarkRules& rules,
                                                const GateSamples& samples, size_t gated,
                                                BenchmarkCosts& costs) {
  const Sample* const example = FirstMeasured(benchmark);
  BenchmarkVerdict verdict{
      .metric = example != nullptr ? rules.metric.SettledBy(*example) : rules.metric,
      .threshold = rules.threshold.value_or(kDefaultThreshold)};
  // Without samples, the gate ended before the benchmark ran.
  if (benchmark.base.empty() && benchmark.candidate.empty()) return verdict;
  SideValues base(benchmark.base, verdict.metric);
  SideValues candidate(benchmark.candidate, verdict.metric);
  if (base.lacks_figure && candidate.lacks_figure) {
    return InvalidArgument("the policy gates {} on {}, which it does not report",
                           Quote(benchmark.id.name), rules.metric.name);
  }
  XLA_DEV_RETURN_IF_ERROR(rules.CheckCanFail(benchmark.id.name));
  verdict.base_runs = base.values.size();
  verdict.candidate_runs = candidate.values.size();
  if (!base.values.empty()) verdict.base = Median(base.values);
  if (!candidate.values.empty())
    verdict.candidate = verdict.candidate_median = Median(candidate.values);

  const bool both_measured = !SettleGap(base, candidate, rules, samples, verdict);
  if (const auto why = WhyWorkDiffers(benchmark, verdict.metric); why && both_measured) {
    verdict.Suspect(*why);
  } else if (both_measured && NowCompilesAtEveryCall(benchmark)) {
    DecideByOneRun(/*threshold_is_explicit=*/true, verdict);
    Settle(verdict, Result::kRegressed, Verdict::kFail, "it now compiles again at every call");
    verdict.is_exact = true;
  } else if (both_measured && verdict.metric.is_exact()) {
    if (verdict.metric.name == kCompilationsFigure) verdict.threshold = rules.threshold.value_or(0);
    DecideByOneRun(/*threshold_is_explicit=*/true, verdict);
    verdict.is_exact = true;
  } else if (both_measured) {
    costs = {std::move(base.costs), std::move(candidate.costs)};
    Decide(costs, rules, samples, gated, verdict);
  }
  if (candidate.worst <= Sample::State::kAbsent && !candidate.values.empty())
    ApplyLimits(benchmark, rules, verdict);
  return verdict;
}

// Accepts an undecided benchmark only if the rule covers its upper bound.
void AcceptIfIntended(const Policy& policy, const GateSamples& samples, BenchmarkVerdict& verdict) {
  if (!verdict.ratio || std::log(*verdict.ratio) <= verdict.Notable()) return;
  const bool is_regression = verdict.result == Result::kRegressed;
  if (!is_regression && (!verdict.unsettled() || verdict.wants_more_pairs)) return;
  const double cost = is_regression ? *verdict.ratio : verdict.high.value_or(*verdict.ratio);
  const BenchmarkRules rules = policy.RulesFor(samples.benchmarks[verdict.benchmark].id);
  for (const Acceptance& acceptance : rules.acceptances) {
    if (!acceptance.until.empty() ||
        !acceptance.Covers(samples.candidate.commit, std::log(cost), verdict.metric))
      continue;
    return Settle(verdict, Result::kAccepted, Verdict::kPass, acceptance.Describe());
  }
}

// A gate that has compared nothing to the end has tested nothing.
void RequireSomethingSettled(const GateSamples& samples, std::vector<BenchmarkVerdict>& verdicts) {
  const auto is_settled = [](const BenchmarkVerdict& one) {
    return one.effect == Verdict::kFail || (one.effect == Verdict::kPass && one.ratio);
  };
  if (std::ranges::any_of(verdicts, is_settled)) return;
  for (BenchmarkVerdict& verdict : verdicts) {
    if (verdict.result == Result::kInconclusive && MorePairsMaySettle(verdict))
      verdict.wants_more_pairs = true;
    if (verdict.suspect || samples.shard.count > 1) continue;
    const std::string why =
        verdict.result == Result::kInconclusive
            ? "the gate settled nothing; " + WhatWouldSettlePairs(samples.out_of_budget)
            : "no benchmark ran on both sides, so the gate compared nothing";
    verdict.effect = Verdict::kInconclusive;
    verdict.Suspect(verdict.message.empty() ? why : verdict.message + "; " + why);
  }
}

void SortWorstFirst(std::vector<BenchmarkVerdict>& verdicts) {
  const auto rank = [](const BenchmarkVerdict& one) {
    const int weight = one.effect == Verdict::kFail           ? 0
                       : one.effect == Verdict::kInconclusive ? 1
                                                              : 2;
    return std::tuple(weight, !one.suspect, one.result, -one.ratio.value_or(1), one.benchmark);
  };
  std::ranges::sort(verdicts, {}, rank);
}

void AddProblems(const GateSamples& samples, Judgement& judgement) {
  const std::vector<BenchmarkVerdict>& all = judgement.verdicts;
  if (samples.interrupted) {
    judgement.problems.emplace_back("The run was interrupted, so the report is incomplete.");
    return;
  }
  if (samples.stopped_at_failure) {
    if (std::ranges::count(all, Verdict::kFail, &BenchmarkVerdict::effect) == 0)
      judgement.problems.emplace_back("--fail-fast stopped the gate, so the report is incomplete.");
    return;
  }
  const auto before_first_checkpoint = [&](const BenchmarkVerdict& one) {
    return samples.paired && one.result == Result::kInconclusive &&
           one.base_runs < kCheckpoints.front() && (one.wants_more_pairs || !one.suspect);
  };
  if (std::ranges::any_of(all, before_first_checkpoint) || (samples.out_of_budget && all.empty())) {
    judgement.problems.push_back(
        fmt::format("The budget ended before {} pairs had run. Raise --budget, or gate "
                    "fewer benchmarks with --filter.",
                    kCheckpoints.front()));
    return;
  }
  if (samples.out_of_budget)
    judgement.warnings.emplace_back("The budget ended before every benchmark was decided.");
  // All of a shard's benchmarks may be new. The shards together must have something to compare.
  if (samples.shard.count > 1 && !all.empty()) return;
  if (samples.of_checkouts && !all.empty()) return;  // RequireSomethingSettled handles this.
  const bool shares_a_name =
      std::ranges::any_of(samples.benchmarks, [](const BenchmarkSamples& benchmark) {
        return !benchmark.base.empty() && !benchmark.candidate.empty();
      });
  if (!samples.shared_run.empty()) {
    judgement.problems.push_back(
        fmt::format("There is nothing to compare: {} in BASE and {} in NEW are the same run. Give "
                    "each side runs of its own.",
                    Quote(samples.shared_run.front()), Quote(samples.shared_run.back())));
  } else if (!shares_a_name) {
    judgement.problems.emplace_back(
        "There is nothing to compare: BASE and NEW have no benchmark in common.");
  } else if (std::ranges::none_of(all, [](const BenchmarkVerdict& one) {
               return one.ratio || (one.suspect && one.base && one.candidate);
             })) {
    judgement.problems.emplace_back(
        "There is nothing to compare: no benchmark was measured on both sides.");
  }
}

}  // namespace

void BenchmarkVerdict::SetResult(Result new_result) {
  using enum Result;
  result = new_result;
  effect = result == kRegressed                                ? Verdict::kFail
           : result == kInconclusive || result == kUnconfirmed ? Verdict::kInconclusive
                                                               : Verdict::kPass;
  suspect = false;
  message.clear();
}

void BenchmarkVerdict::Suspect(std::string why) {
  if (!unsettled()) SetResult(Result::kInconclusive);
  suspect = true;
  message = std::move(why);
}

void BenchmarkVerdict::FitNewToRatio() {
  // A counter may be 0, of which there is no multiple.
  if (!ratio || !(base > 0) || !(candidate > 0)) return;
  const double fitted = metric.higher_is_better ? *base / *ratio : *base * *ratio;
  constexpr double kRounding = 1e-9;
  if (std::abs(fitted / *candidate - 1) > kRounding) candidate = fitted;
}

double BenchmarkVerdict::Tolerated() const { return metric.LogCostOfChange(threshold); }

double BenchmarkVerdict::Notable() const {
  return metric.LogCostOfChange(LeastRegression(threshold));
}

const char* NameOf(BenchmarkVerdict::Result result) {
  constexpr auto kNames =
      std::to_array({"failed", "missing", "regressed", "inconclusive", "unconfirmed", "accepted",
                     "new", "inapplicable", "pass", "improved"});
  return kNames.at(static_cast<size_t>(result));
}

void Judgement::Conclude() {
  const auto any = [&](Verdict effect) {
    return std::ranges::count(verdicts, effect, &BenchmarkVerdict::effect) > 0;
  };
  has_finding = any(Verdict::kFail);
  verdict = has_finding || !problems.empty() ? Verdict::kFail
            : any(Verdict::kInconclusive)    ? Verdict::kInconclusive
                                             : Verdict::kPass;
}

bool Judgement::HasSuspect() const {
  return std::ranges::any_of(verdicts, &BenchmarkVerdict::suspect);
}

absl::StatusOr<Judgement> Judge(const GateSamples& samples, const Policy& policy) {
  XLA_DEV_RETURN_IF_ERROR(CheckComparable(samples));
  const size_t gated =
      std::max({static_cast<size_t>(std::ranges::count_if(samples.benchmarks, IsGated)),
                samples.shard.suite_size, size_t{1}});
  Judgement judgement{.warnings = DescribeDifferences(samples)};
  std::ranges::copy(samples.warnings, std::back_inserter(judgement.warnings));
  judgement.verdicts.reserve(samples.benchmarks.size());
  std::vector<BenchmarkCosts> costs;
  for (const BenchmarkSamples& benchmark : samples.benchmarks) {
    XLA_DEV_ASSIGN_OR_RETURN(BenchmarkVerdict verdict,
                             JudgeBenchmark(benchmark, policy.RulesFor(benchmark.id), samples,
                                            gated, costs.emplace_back()));
    if (verdict.result == Result::kMissing && benchmark.candidate.empty() &&
        FollowsBasesCores(samples, benchmark.id.name)) {
      Settle(verdict, Result::kInapplicable, Verdict::kPass,
             "its number of threads follows BASE's number of cores");
    }
    verdict.benchmark = judgement.verdicts.size();
    judgement.verdicts.push_back(std::move(verdict));
    if (benchmark.id.occurrence == 2) {
      judgement.warnings.push_back(
          fmt::format("Several benchmarks are called {}. They are matched by their order; give "
                      "them names of their own.",
                      Quote(benchmark.id.name)));
    }
  }
  if (!samples.paired) {
    WeighAgainstOthers(costs, gated, judgement.verdicts);
    FindHiddenCostInRuns(costs, gated, judgement.verdicts);
  }
  for (BenchmarkVerdict& verdict : judgement.verdicts) {
    const BenchmarkSamples& benchmark = samples.benchmarks[verdict.benchmark];
    AcceptIfIntended(policy, samples, verdict);
    const bool never_ran = benchmark.base.empty() && benchmark.candidate.empty();
    if (samples.stopped_at_failure && (verdict.wants_more_pairs || never_ran)) {
      Settle(verdict, Result::kInconclusive, Verdict::kInconclusive,
             "--fail-fast stopped the gate before it was decided");
    }
    verdict.FitNewToRatio();
  }
  AddProblems(samples, judgement);
  if (samples.paired && judgement.problems.empty())
    RequireSomethingSettled(samples, judgement.verdicts);
  SortWorstFirst(judgement.verdicts);
  judgement.Conclude();
  return judgement;
}

}  // namespace xla_dev::gate
