#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "reports/gate/decide.h"
#include "reports/stats/shift.h"
#include "reports/stats/statistics.h"

namespace xla_dev::gate {
namespace {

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
