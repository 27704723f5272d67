#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "reports/gate/decide.h"
#include "reports/stats/shift.h"
#include "reports/stats/statistics.h"

// The rules that revise what the main test of the medians decided. The first looks for costs that a
// median hides, and the second weighs a benchmark against the rest of its suite.
namespace xla_dev::gate {
namespace {

// The logarithm of the mean cost of all repetitions.
double MeanCost(const Costs& costs) {
  double sum = 0;
  for (const ProcessCost& cost : costs) sum += std::exp(cost.mean);
  return std::log(sum / static_cast<double>(costs.size()));
}

double MeanExcess(const BenchmarkCosts& costs) {
  return MeanCost(costs.candidate) - MeanCost(costs.base);
}

// Puts the means into the verdict, since they decided it. Returns a note with the medians.
std::string ShowMeans(const BenchmarkCosts& costs, BenchmarkVerdict& verdict) {
  const Metric& metric = verdict.metric;
  const std::string medians = fmt::format(
      "the figures are means, since the medians, {} and {}, hide a cost that NEW pays only in some "
      "repetitions",
      metric.Format(*verdict.base), metric.Format(*verdict.candidate));
  verdict.base = metric.ValueOf(MeanCost(costs.base));
  verdict.candidate = metric.ValueOf(MeanCost(costs.candidate));
  verdict.ratio = std::exp(MeanExcess(costs));
  verdict.low = verdict.high = std::nullopt;
  return medians;
}

void SetRegressed(const BenchmarkCosts& costs, BenchmarkVerdict& verdict) {
  verdict.SetResult(BenchmarkVerdict::Result::kRegressed);
  verdict.message = ShowMeans(costs, verdict);
  verdict.wants_more_pairs = false;
}

// What the first pairs show beyond the change of the medians.
class PairedMeans {
 public:
  PairedMeans(const BenchmarkCosts& costs, size_t pairs, const BenchmarkVerdict& verdict)
      : costs_(costs), verdict_(verdict) {
    costs_.base.resize(pairs);
    costs_.candidate.resize(pairs);
    for (size_t i = 0; i < pairs; ++i)
      beyond_.push_back(costs.candidate[i].mean - costs.base[i].mean -
                        std::log(verdict.ratio.value_or(1)));
  }

  // One slow pair may be caused by the machine.
  PairedMeans WithoutWorstPair() const {
    PairedMeans rest = *this;
    const auto worst = std::ranges::max_element(beyond_) - beyond_.begin();
    rest.beyond_.erase(rest.beyond_.begin() + worst);
    for (Costs* side : {&rest.costs_.base, &rest.costs_.candidate})
      side->erase(side->begin() + worst);
    return rest;
  }

  // A cost in a share p of the pairs gives a score of sqrt(p * pairs), so this asks for one in 80.
  bool LeavesDoubt() const {
    return MeanExcess(costs_) > verdict_.Tolerated() &&
           Score() > std::sqrt(static_cast<double>(beyond_.size()) / 80);
  }

  // With no change, each pair's sign is a coin's toss, so Hoeffding's bound holds for any tails.
  bool Confirms(double risk) const {
    return Score() > std::sqrt(-2 * std::log(risk)) && Mean(beyond_) > verdict_.Notable() / 2 &&
           WithoutWorstPair().LeavesDoubt();
  }

  const BenchmarkCosts& costs() const { return costs_; }

 private:
  double Score() const {
    const double squares = std::inner_product(beyond_.begin(), beyond_.end(), beyond_.begin(), 0.0);
    return squares == 0 ? 0
                        : std::accumulate(beyond_.begin(), beyond_.end(), 0.0) / std::sqrt(squares);
  }

  BenchmarkCosts costs_;
  const BenchmarkVerdict& verdict_;
  std::vector<double> beyond_;
};

struct SlowEvents {
  double base = 0;
  double candidate = 0;
};

// A process that is slow throughout counts once.
SlowEvents CountSlowEvents(const BenchmarkCosts& costs) {
  const auto count = [](const Costs& side) {
    if (side.size() == 1) return static_cast<double>(side[0].slow_bursts);
    const std::vector<double> medians = Column(side, &ProcessCost::median);
    const double slow = Median(medians) + SlowMargin(RobustDeviation(medians));
    double events = 0;
    for (const ProcessCost& cost : side) events += cost.median > slow ? 1 : cost.slow_bursts;
    return events;
  };
  return {count(costs.base), count(costs.candidate)};
}

bool MeansRegress(const BenchmarkCosts& costs, double risk, const BenchmarkVerdict& verdict) {
  if (costs.fewest_runs() < 2) return false;
  const Shift shift = UnpairedShift(Column(costs.base, &ProcessCost::mean),
                                    Column(costs.candidate, &ProcessCost::mean), risk);
  return shift.estimate > verdict.Tolerated() && shift.low > 0;
}

// Scatter is estimated across benchmarks only if there are this many.
constexpr size_t kFewestToPool = 8;
// With fewer benchmarks, identical code is assumed to differ by 5% between two processes.
constexpr Variance kUsualScatter{.value = 0.05 * 0.05, .freedom = 8};

// Estimates scatter from the lower quartile of the gaps, as Rousseeuw and Croux's Qn does. It holds
// while half of the benchmarks have changed, and ignores a change that all share.
Variance ScatterOf(std::vector<double> changes) {
  constexpr size_t kMostValues = 300;  // The time is quadratic.
  constexpr double kDeviationsPerQuartile = 2.2191;
  constexpr double kEfficiency = 0.8;
  std::ranges::sort(changes);
  const size_t step = changes.size() / kMostValues + 1;
  std::vector<double> gaps;
  for (size_t i = 0; i < changes.size(); i += step) {
    for (size_t j = 0; j < i; j += step) gaps.push_back(changes[i] - changes[j]);
  }
  const auto quartile = gaps.begin() + std::ssize(gaps) / 4;
  std::ranges::nth_element(gaps, quartile);
  return {std::pow(kDeviationsPerQuartile * *quartile, 2),
          kEfficiency * static_cast<double>(std::min(changes.size(), kMostValues) - 1)};
}

// The variance between the runs of a side, pooled over both sides.
Variance VarianceOfRuns(const BenchmarkCosts& costs) {
  const auto of = [](const Costs& side) {
    return Variance{std::pow(StandardDeviation(Column(side, &ProcessCost::median)), 2),
                    static_cast<double>(side.size() - 1)};
  };
  return Combine(of(costs.base), of(costs.candidate));
}

// The factor that turns the variance of one run into the variance of the change.
double ChangeFactor(const BenchmarkCosts& costs) {
  return 1 / static_cast<double>(costs.base.size()) +
         1 / static_cast<double>(costs.candidate.size());
}

// What all the benchmarks show together.
class Pool {
 public:
  Pool(std::span<const BenchmarkCosts> benchmarks, size_t gated,
       std::span<const BenchmarkVerdict> verdicts)
      : risk_(kSideRuleRisk / static_cast<double>(gated)) {
    std::vector<double> changes;
    std::vector<Variance> variances;
    for (size_t i = 0; i < benchmarks.size(); ++i) {
      if (benchmarks[i].fewest_runs() == 0 || !verdicts[i].ratio) continue;
      changes.push_back(std::log(*verdicts[i].ratio));
      if (benchmarks[i].fewest_runs() > 1) variances.push_back(VarianceOfRuns(benchmarks[i]));
    }
    if (changes.size() >= kFewestToPool) {
      scatter_ = Combine(kUsualScatter, ScatterOf(changes));
      shared_change_ = Median(changes);
    }
    if (variances.size() >= kFewestToPool) prior_ = FitPrior(variances);
    critical_ = CriticalT(scatter_.freedom, risk_);
  }

  // A change that all benchmarks share may be noise of the whole run, so it is not counted.
  bool Confirms(const BenchmarkCosts& costs, double change, BenchmarkVerdict& verdict) const {
    if (!prior_ || costs.fewest_runs() < 2) return false;
    const Variance variance = Combine(*prior_, VarianceOfRuns(costs));
    const double margin =
        CriticalT(variance.freedom, risk_) * std::sqrt(variance.value * ChangeFactor(costs));
    const double shared = std::max(shared_change_, 0.0);
    if (change - shared <= std::max(margin, verdict.Tolerated())) return false;
    const Shift shift{change, change - shared - margin, change + margin};
    SetRatio(shift, shift, verdict);
    return true;
  }

  bool Suspects(const BenchmarkCosts& costs, double change, const BenchmarkVerdict& verdict) const {
    const double tolerated = verdict.Tolerated();
    if (shared_change_ > tolerated + 2 * std::sqrt(kUsualScatter.value)) return true;
    const double own = costs.fewest_runs() > 1
                           ? std::sqrt(VarianceOfRuns(costs).value * ChangeFactor(costs))
                           : std::max(costs.base[0].deviation, costs.candidate[0].deviation);
    const double deviation = std::max(std::sqrt(scatter_.value), own);
    if (costs.fewest_runs() <= 3 && change > tolerated + kPlainExcess) return true;
    return change > std::max(tolerated + 2 * deviation, critical_ * deviation);
  }

 private:
  const double risk_;
  Variance scatter_ = kUsualScatter;  // The variance of the benchmarks' changes.
  double shared_change_ = 0;
  double critical_ = 0;
  std::optional<Variance> prior_;  // The prior for the variance between runs.
};

}  // namespace

void FindHiddenCostInPairs(const BenchmarkCosts& costs, size_t first_checkpoint, size_t gated,
                           BenchmarkVerdict& verdict) {
  const size_t pairs = std::min(costs.fewest_runs(), kCheckpoints.back());
  const double risk = kSideRuleRisk / static_cast<double>(kCheckpoints.size() * gated);
  for (const size_t checkpoint : kCheckpoints) {
    if (checkpoint > pairs) break;
    const PairedMeans means(costs, checkpoint, verdict);
    if (means.Confirms(risk)) return SetRegressed(means.costs(), verdict);
    // Among few pairs, a single slow one may be a recurring cost.
    const bool doubt = means.LeavesDoubt() &&
                       (checkpoint < kUsualMostPairs || means.WithoutWorstPair().LeavesDoubt());
    if (checkpoint >= first_checkpoint && !doubt) return;
  }
  if (pairs < first_checkpoint) return;

  const PairedMeans means(costs, pairs, verdict);
  verdict.wants_more_pairs = pairs < kCheckpoints.back();
  if (means.WithoutWorstPair().LeavesDoubt()) {
    verdict.Suspect(ShowMeans(means.costs(), verdict) +
                    (verdict.wants_more_pairs
                         ? "; a larger --budget would settle it"
                         : "; a quieter machine or more --repetitions would settle it"));
  } else if (!verdict.unsettled()) {
    verdict.SetResult(BenchmarkVerdict::Result::kInconclusive);
    verdict.message = "one pair was far slower than the rest";
  }
}

void FindHiddenCostInRuns(std::span<const BenchmarkCosts> benchmarks, size_t gated,
                          std::span<BenchmarkVerdict> verdicts) {
  std::vector<SlowEvents> events;
  double base_events = 0;
  double base_runs = 0;
  for (const BenchmarkCosts& costs : benchmarks) {
    base_events += events.emplace_back(CountSlowEvents(costs)).base;
    base_runs += static_cast<double>(costs.base.size());
  }
  const double risk = kSideRuleRisk / static_cast<double>(gated);
  for (size_t i = 0; i < benchmarks.size(); ++i) {
    const BenchmarkCosts& costs = benchmarks[i];
    BenchmarkVerdict& verdict = verdicts[i];
    if (costs.fewest_runs() == 0 || verdict.effect == Verdict::kFail) continue;
    const double excess = MeanExcess(costs);
    if (excess <= verdict.Tolerated() ||
        excess - std::log(verdict.ratio.value_or(1)) <= verdict.Notable())
      continue;
    if (MeansRegress(costs, risk, verdict)) {
      SetRegressed(costs, verdict);
      continue;
    }
    const double rate =
        std::max(base_events / base_runs, events[i].base / static_cast<double>(costs.base.size()));
    // One slow event is noise, unless the runs are too few to tell and it is very large.
    const double fewest =
        costs.candidate.size() <= 3 && excess > verdict.Tolerated() + kPlainExcess ? 1 : 2;
    if (events[i].candidate >= fewest &&
        PoissonTail(rate * static_cast<double>(costs.candidate.size()), events[i].candidate) <
            risk) {
      verdict.Suspect(ShowMeans(costs, verdict) + "; xla-dev gate would settle it");
    }
  }
}

void WeighAgainstOthers(std::span<const BenchmarkCosts> benchmarks, size_t gated,
                        std::span<BenchmarkVerdict> verdicts) {
  const Pool pool(benchmarks, gated, verdicts);
  for (size_t i = 0; i < benchmarks.size(); ++i) {
    BenchmarkVerdict& verdict = verdicts[i];
    if (benchmarks[i].fewest_runs() == 0 || !verdict.unsettled() || !verdict.ratio) continue;
    const double change = std::log(*verdict.ratio);
    if (change <= verdict.Tolerated()) continue;
    if (pool.Confirms(benchmarks[i], change, verdict)) {
      verdict.SetResult(BenchmarkVerdict::Result::kRegressed);
    } else if (pool.Suspects(benchmarks[i], change, verdict)) {
      verdict.Suspect(kMoreRunsWouldSettle);
    }
  }
}

}  // namespace xla_dev::gate
