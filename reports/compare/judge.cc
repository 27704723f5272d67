#include "reports/compare/judge.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "base/text.h"
#include "reports/statistics.h"

namespace xla_dev {
namespace {

using Result = Ruling::Result;

// One side of a contest, by one metric.
struct Reading {
  Reading(const std::vector<Sample>& samples, const Metric& metric) : processes(samples.size()) {
    for (const Sample& sample : samples) {
      if (!sample.measured()) {
        Note(sample.state, sample.message);
      } else if (const absl::StatusOr<double> value = metric.Of(sample); value.ok()) {
        values.push_back(*value);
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
    using enum Sample::State;
    const char* const what = worst == kAbsent    ? "absent"
                             : worst == kSkipped ? "skipped"
                             : worst == kFailed  ? "failed"
                                                 : "crashed";
    return fmt::format("{} in {}{}{}{}", what,
                       values.empty()
                           ? ""
                           : fmt::format("{} of {} runs of ", processes - values.size(), processes),
                       side, message.empty() ? "" : ": ", message);
  }

  size_t processes;
  std::vector<double> values;
  Sample::State worst = Sample::State::kMeasured;
  std::string message;
  bool lacks_figure = false;
};

const Sample* FirstMeasured(const Contest& contest) {
  for (const std::vector<Sample>* side : {&contest.base, &contest.candidate}) {
    const auto found = std::ranges::find_if(*side, &Sample::measured);
    if (found != side->end()) return &*found;
  }
  return nullptr;
}

// It goes by the first samples, so that a later failure does not move the others' bar.
bool IsGated(const Contest& contest) {
  return !contest.base.empty() && contest.base[0].measured() && !contest.candidate.empty() &&
         contest.candidate[0].measured();
}

void Settle(Ruling& ruling, Result result, Verdict effect, std::string message) {
  ruling.result = result;
  ruling.effect = effect;
  ruling.message = std::move(message);
}

// Settles a benchmark that one side did not measure in full. False if both did.
bool SettleGap(const Reading& base, const Reading& candidate, const Terms& terms, bool paired,
               Ruling& ruling) {
  const Verdict fails = terms.may_be_missing ? Verdict::kPass : Verdict::kFail;
  const std::string allowed = terms.may_be_missing ? " (allowed)" : "";
  const Result gap = candidate.failed() ? Result::kFailed : Result::kMissing;
  const bool was_measured = !base.values.empty();
  // Runs of BASE that lack it too are of a program that does not always run it.
  const bool sometimes_run = candidate.worst == Sample::State::kAbsent &&
                             base.worst == Sample::State::kAbsent && !candidate.values.empty();

  if (!candidate.whole() && !sometimes_run) {
    const bool crashed = std::max(base.worst, candidate.worst) == Sample::State::kCrashed;
    if (was_measured || crashed || (candidate.failed() && !base.failed())) {
      Settle(ruling, crashed ? Result::kFailed : gap, fails,
             candidate.Describe("NEW") +
                 (base.worst == Sample::State::kCrashed ? "; " + base.Describe("BASE") : "") +
                 allowed);
    } else {
      // Not this change's doing, but not a pass for a benchmark that ought to work.
      const bool broken = candidate.failed() && !terms.may_be_missing;
      Settle(ruling, gap, broken ? Verdict::kInconclusive : Verdict::kPass,
             candidate.Describe("NEW") + " (not measured in BASE either)");
    }
  } else if (base.worst == Sample::State::kCrashed || (paired && was_measured && !base.whole())) {
    Settle(ruling, Result::kFailed, fails, base.Describe("BASE") + allowed);
  } else if (!was_measured) {
    Settle(
        ruling, Result::kNew, Verdict::kPass,
        base.processes == 0 || base.worst == Sample::State::kAbsent ? "" : base.Describe("BASE"));
  } else {
    return false;
  }
  return true;
}

// The fastest repetition of NEW is a quarter worse than the slowest of BASE.
bool IsSuspect(const Contest& contest, const Metric& metric) {
  std::array<std::vector<double>, 2> sides;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const Sample& sample : side == 0 ? contest.base : contest.candidate) {
      const Figure* const figure = sample.Find(metric.figure);
      if (figure == nullptr) continue;
      sides[side].insert(sides[side].end(), figure->repetitions.begin(), figure->repetitions.end());
    }
    if (sides[side].size() < 2) return false;
  }
  if (metric.higher_is_better) std::swap(sides[0], sides[1]);
  return std::ranges::min(sides[1]) > 1.25 * std::ranges::max(sides[0]);
}

void ApplyLimits(const Contest& contest, const Terms& terms, Ruling& ruling) {
  for (const Limit& limit : terms.limits) {
    const Reading reading(contest.candidate, limit.metric);
    const char* const bound = limit.is_floor ? "floor" : "ceiling";
    const double value = Median(reading.values);
    if (reading.failed()) {
      Settle(ruling, Result::kFailed, Verdict::kFail,
             fmt::format("its {} cannot be checked: {}", bound, reading.message));
    } else if (limit.is_floor ? value < limit.value : value > limit.value) {
      Settle(ruling, Result::kFailed, Verdict::kFail,
             fmt::format("its {} of {} is {} the {} of {}", limit.metric.name,
                         limit.metric.Format(value), limit.is_floor ? "below" : "above", bound,
                         limit.metric.Format(limit.value)));
    }
  }
}

absl::StatusOr<Ruling> JudgeContest(const Contest& contest, const Terms& terms, bool paired,
                                    size_t gated) {
  const Sample* const example = FirstMeasured(contest);
  Ruling ruling{.metric = example != nullptr ? terms.metric.SettledBy(*example) : terms.metric,
                .threshold = terms.threshold.value_or(kDefaultThreshold)};
  if (contest.base.empty() && contest.candidate.empty()) return ruling;  // Its turn never came.
  const Reading base(contest.base, ruling.metric);
  const Reading candidate(contest.candidate, ruling.metric);
  if (base.lacks_figure && candidate.lacks_figure) {
    return InvalidArgument("the policy gates {} on {}, which it does not report",
                           Quote(contest.id.name), terms.metric.name);
  }
  if (ruling.metric.higher_is_better && ruling.threshold >= 1) {
    return InvalidArgument(
        "{} could never fail, since its {} cannot fall by more than 100%; give it a lower "
        "threshold",
        Quote(contest.id.name), terms.metric.name);
  }
  ruling.base_runs = base.values.size();
  ruling.candidate_runs = candidate.values.size();
  if (!base.values.empty()) ruling.base = Median(base.values);
  if (!candidate.values.empty()) ruling.candidate = Median(candidate.values);

  if (!SettleGap(base, candidate, terms, paired, ruling)) {
    if (paired) {
      DecideByPairs(base.values, candidate.values, gated, ruling);
    } else if (std::min(base.values.size(), candidate.values.size()) > 1) {
      DecideByRuns(base.values, candidate.values, gated, ruling);
    } else {
      DecideByOneRun(terms.threshold.has_value(), ruling);
    }
    if (ruling.result == Result::kUnconfirmed && IsSuspect(contest, ruling.metric)) {
      ruling.message = "suspect, as its best repetition is 25% worse than BASE's worst";
    }
  }
  if (candidate.worst <= Sample::State::kAbsent && !candidate.values.empty())
    ApplyLimits(contest, terms, ruling);
  return ruling;
}

void SortWorstFirst(std::vector<Ruling>& rulings) {
  const auto rank = [](const Ruling& one) {
    const int weight = one.effect == Verdict::kFail           ? 0
                       : one.effect == Verdict::kInconclusive ? 1
                                                              : 2;
    return std::tuple(weight, one.result, -one.ratio.value_or(1), one.contest);
  };
  std::ranges::sort(rulings, {}, rank);
}

void AddProblems(const Evidence& evidence, Judgement& judgement) {
  const std::vector<Ruling>& all = judgement.rulings;
  if (evidence.interrupted) {
    judgement.problems.emplace_back("The run was interrupted, so the report is incomplete.");
    return;
  }
  const auto unlooked = [&](const Ruling& one) {
    return evidence.paired && one.result == Result::kInconclusive && one.base_runs < kLooks.front();
  };
  if (std::ranges::any_of(all, unlooked) || (evidence.out_of_budget && all.empty())) {
    judgement.problems.push_back(
        fmt::format("The budget ended before the first look, at {} pairs. Raise --budget, or gate "
                    "fewer benchmarks with --filter.",
                    kLooks.front()));
    return;
  }
  if (evidence.out_of_budget)
    judgement.warnings.emplace_back("The budget ended before every benchmark was decided.");
  const bool shares_a_name = std::ranges::any_of(evidence.contests, [](const Contest& contest) {
    return !contest.base.empty() && !contest.candidate.empty();
  });
  if (!shares_a_name) {
    judgement.has_finding = false;
    judgement.problems.emplace_back(
        "There is nothing to compare: BASE and NEW have no benchmark in common.");
  } else if (std::ranges::none_of(all, [](const Ruling& one) { return one.ratio.has_value(); })) {
    judgement.problems.emplace_back(
        "There is nothing to compare: no benchmark was measured on both sides.");
  }
}

}  // namespace

void Judgement::Conclude() {
  const auto any = [&](Verdict effect) {
    return std::ranges::count(rulings, effect, &Ruling::effect) > 0;
  };
  has_finding = any(Verdict::kFail);
  verdict = has_finding || !problems.empty() ? Verdict::kFail
            : any(Verdict::kInconclusive)    ? Verdict::kInconclusive
                                             : Verdict::kPass;
}

absl::StatusOr<Judgement> Judge(const Evidence& evidence, const Policy& policy) {
  RETURN_IF_ERROR(CheckComparable(evidence));
  const size_t gated = std::max<size_t>(std::ranges::count_if(evidence.contests, IsGated), 1);
  Judgement judgement{.warnings = DescribeDifferences(evidence)};
  std::ranges::copy(evidence.warnings, std::back_inserter(judgement.warnings));
  judgement.rulings.reserve(evidence.contests.size());
  for (const Contest& contest : evidence.contests) {
    ASSIGN_OR_RETURN(Ruling ruling,
                     JudgeContest(contest, policy.TermsFor(contest.id), evidence.paired, gated));
    ruling.contest = judgement.rulings.size();
    judgement.rulings.push_back(std::move(ruling));
    if (contest.id.occurrence == 2) {
      judgement.warnings.push_back(
          fmt::format("Several benchmarks are called {}. They are matched by their order; give "
                      "them names of their own.",
                      Quote(contest.id.name)));
    }
  }
  SortWorstFirst(judgement.rulings);
  AddProblems(evidence, judgement);
  judgement.Conclude();
  return judgement;
}

}  // namespace xla_dev
