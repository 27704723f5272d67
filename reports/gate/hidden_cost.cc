#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "reports/gate/decide.h"
#include "reports/stats/shift.h"
#include "reports/stats/statistics.h"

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
      "the figures are means, since the medians, {} and {}, hide a cost that NEW has now and then",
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

}  // namespace xla_dev::gate
