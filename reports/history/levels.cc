#include "reports/history/levels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "reports/stats/shift.h"
#include "reports/stats/statistics.h"

namespace xla_dev::history {
namespace {

// What is assumed of a series that is too short to show its own noise.
constexpr Variance kUsualNoise{.value = 0.03 * 0.03, .freedom = 2};
constexpr double kLeastNoise = 0.003;  // Rounded figures may agree exactly.
constexpr size_t kFewestToShowNoise = 4;
constexpr size_t kFewestSeriesToPool = 8;
// A point that is the median of this many runs is not a stray value.
constexpr size_t kRunsThatConfirm = 3;
// A change costs as much as this many stray values. So three commits at either end make a level,
// and six in the middle.
constexpr double kStraysPerChange = 2.5;

// Machines change, so the newest values are judged by the noise and strays of this many points.
constexpr size_t kRecentPoints = 60;

constexpr double kLargeRise = 0.4;  // A log cost: half as much again.

using Costs = std::span<const double>;

// The lower median is always one of the values, even where they fall into two equal groups.
double LowerMedian(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// The mean of the costs within `reach` of the median.
double LevelOf(Costs costs, double reach) {
  std::vector<double> near(costs.begin(), costs.end());
  const double middle = LowerMedian(near);
  std::erase_if(near, [&](double cost) { return std::abs(cost - middle) > reach; });
  return Mean(near);
}

// Estimates noise from the differences between neighbours, which a step hardly moves.
Variance RoughNoise(Costs costs) {
  if (costs.size() < kFewestToShowNoise) return {0, 0};
  std::vector<double> gaps;
  for (size_t i = 1; i < costs.size(); ++i) gaps.push_back(std::abs(costs[i] - costs[i - 1]));
  constexpr double kDeviationsPerMedianGap = 1.0483;
  return {std::pow(kDeviationsPerMedianGap * Median(gaps), 2), static_cast<double>(gaps.size())};
}

struct Observation {
  double value;         // In standard deviations of the noise.
  double largest_cost;  // The most that the observation costs, however far off it lies.
};

// A segment's best level lies among its values, so the grid need only be fine near them.
std::vector<double> LevelsNear(std::span<const Observation> series) {
  constexpr double kSpacing = 0.125;
  constexpr int kReach = 8;
  std::vector<double> steps;
  for (const Observation& one : series) steps.push_back(std::round(one.value / kSpacing));
  std::ranges::sort(steps);
  std::vector<double> levels;
  for (const double step : steps) {
    for (int offset = -kReach; offset <= kReach; ++offset) {
      const double level = (step + offset) * kSpacing;
      if (levels.empty() || level > levels.back()) levels.push_back(level);
    }
  }
  return levels;
}

// Returns where each segment of constant level begins, starting with 0. The segments minimise the
// squared residuals, each capped, plus `penalty` for each change. This is the biweight loss of
// Fearnhead and Rigaill, "Changepoint Detection in the Presence of Outliers" (2019), with their
// recursion run on a grid of levels. The time is the number of observations times that of distinct
// levels among them.
std::vector<size_t> FindChangePoints(std::span<const Observation> series, double penalty) {
  // The cheapest way to explain the series so far with a last segment at this level.
  struct Candidate {
    double level;
    double cost = 0;
    size_t start = 0;
  };
  std::vector<Candidate> candidates;
  for (const double level : LevelsNear(series)) candidates.push_back({level});

  std::vector<size_t> last_start;  // For each observation, where its best last segment starts.
  double best_cost = 0;
  for (const auto& [value, largest_cost] : series) {
    const double cost_of_changing = best_cost + penalty;
    const Candidate* best = &candidates.front();
    for (Candidate& one : candidates) {
      if (one.cost > cost_of_changing) one = {one.level, cost_of_changing, last_start.size()};
      one.cost += std::min((value - one.level) * (value - one.level), largest_cost);
      if (one.cost < best->cost) best = &one;
    }
    best_cost = best->cost;
    last_start.push_back(best->start);
  }
  std::vector<size_t> starts;
  for (size_t end = series.size(); end > 0; end = starts.back())
    starts.push_back(last_start[end - 1]);
  std::ranges::reverse(starts);
  return starts;
}

// Whether stray values as large as a given one have come and gone.
enum class Precedent : uint8_t { kNone, kRare, kCommonplace };

class Fit {
 public:
  Fit(LevelSeries& series, double penalty) : series_(&series), penalty_(penalty) {}

  void Segment(const Variance& noise) {
    noise_ = std::max(std::sqrt(noise.value), kLeastNoise);
    scale_ = ScaleOf(noise);
    std::vector<Observation> observations;
    for (size_t i = 0; i < size(); ++i) {
      const bool is_confirmed = series_->runs[i] >= kRunsThatConfirm;
      observations.push_back({costs()[i] / scale_, is_confirmed ? 1.5 * penalty_ : stray_cost()});
    }
    SetLevels(FindChangePoints(observations, penalty_));
    constexpr size_t kPointsForNoise = kRecentPoints / 2;
    constexpr double kWeightOfThePast = 4;
    const Variance lately = size() > kPointsForNoise ? Combine({noise.value, kWeightOfThePast},
                                                               NoiseFrom(size() - kPointsForNoise))
                                                     : noise;
    series_->noise = std::max(std::sqrt(lately.value), kLeastNoise);
    latest_scale_ = std::min(scale_, ScaleOf(lately));
  }

  // Estimates noise from the residuals, which also hold the slow wandering that neighbours share.
  Variance NoiseFrom(size_t start) const {
    if (size() < kFewestToShowNoise) return {0, 0};
    std::vector<double> sizes;
    const Costs residuals = Costs(residuals_).subspan(start);
    for (const double residual : residuals) sizes.push_back(std::abs(residual));
    constexpr double kDeviationsPerMedianSize = 1.4826;
    const double far = 3.5 * std::max(noise_, kDeviationsPerMedianSize * LowerMedian(sizes));
    double squares = 0;
    auto freedom = static_cast<double>(&series_->LevelAt(start) - &series_->levels.back() - 1);
    for (const double residual : residuals) {
      if (std::abs(residual) > far) continue;
      squares += residual * residual;
      freedom += 1;
    }
    return freedom > 0 ? Variance{squares / freedom, freedom} : Variance{0, 0};
  }

  // Neighbours that all lie far from their level, on one side of it.
  struct Excursion {
    size_t start;
    size_t end;
    double nearest;  // The residuals that are nearest to 0 and furthest from it.
    double furthest;
  };
  std::vector<Excursion> Excursions() const {
    std::vector<Excursion> all;
    for (size_t i = 0; i < size(); ++i) {
      const double residual = residuals_[i];
      if (std::abs(residual) <= ScaleAt(i) * std::sqrt(stray_cost())) continue;
      if (all.empty() || all.back().end < i || all.back().nearest * residual < 0)
        all.push_back({i, i, residual, residual});
      Excursion& last = all.back();
      last.end = i + 1;
      if (std::abs(residual) < std::abs(last.nearest)) last.nearest = residual;
      if (std::abs(residual) > std::abs(last.furthest)) last.furthest = residual;
    }
    return all;
  }
  bool IsRecent(size_t point) const { return point + kRecentPoints >= size(); }
  bool IsAtAnEnd(const Excursion& one) const { return (one.start == 0) != (one.end == size()); }

  // An excursion at an end may be a level of which little has been seen.
  void SettleEnd(const Excursion& one, Precedent precedent) {
    const bool has_precedent = precedent != Precedent::kNone;
    const size_t length = one.end - one.start;
    const bool is_significant =
        static_cast<double>(length) *
            std::pow(one.nearest / (one.start == 0 ? scale_ : latest_scale_), 2) >=
        penalty_;
    // In a noisy series even a large rise may prove nothing, but it must not pass in silence.
    if (!is_significant && (one.start == 0 || one.nearest < kLargeRise)) return;
    const size_t change = one.start == 0 ? one.end : one.start;
    if (is_significant && length > 1 && !has_precedent &&
        std::abs(one.furthest - one.nearest) < reach()) {
      std::vector<size_t> starts = {change};
      for (const LevelSeries::Level& level : series_->levels) {
        if (level.start != change) starts.push_back(level.start);
      }
      std::ranges::sort(starts);
      return SetLevels(starts);
    }
    const double level = (one.start == 0 ? series_->levels.front() : series_->levels.back()).cost;
    if (one.start > 0 && one.nearest > 0)
      series_->open_rises.push_back(
          {change, level, level + one.nearest, precedent == Precedent::kCommonplace});
    // The first commit is of interest only where no stray value has been as fast.
    if (one.start == 0 && one.nearest < 0 && !has_precedent)
      series_->open_rises.push_back({change, level + one.nearest, level, /*is_commonplace=*/false});
  }

  // In a short series a rise inflates the estimate of the noise, and could hide in it. So the
  // newest values are also held against the highest of those before them.
  void DoubtYoungSeries() {
    constexpr size_t kYoung = 12;
    if (size() > kYoung || series_->levels.size() > 1) return;
    const size_t known = series_->open_rises.empty() ? size() : series_->open_rises.front().start;
    for (size_t start = 2; start < known; ++start) {
      const Costs earlier = costs().first(start);
      const double after = std::ranges::min(costs().subspan(start));
      if (after - std::ranges::max(earlier) < kLargeRise) continue;
      const double before = Median({earlier.begin(), earlier.end()});
      series_->levels.front().cost = before;
      series_->open_rises = {{start, before, after, /*is_commonplace=*/false}};
      return;
    }
  }

  void MarkGradualChanges() {
    std::vector<LevelSeries::Level>& levels = series_->levels;
    for (size_t i = 1; i < levels.size(); ++i)
      levels[i].is_gradual = FitsASlope(levels[i - 1].start, EndOf(i));
  }

 private:
  // The noise's standard deviation, widened as Student's t is, since it is only an estimate.
  double ScaleOf(const Variance& noise) const {
    return std::max(std::sqrt(noise.value), kLeastNoise) *
           std::sqrt(1 + penalty_ / (2 * std::max(noise.freedom, 2.0)));
  }
  double ScaleAt(size_t point) const { return IsRecent(point) ? latest_scale_ : scale_; }
  Costs costs() const { return series_->costs; }
  size_t size() const { return costs().size(); }
  double stray_cost() const { return penalty_ / kStraysPerChange; }
  double reach() const { return scale_ * std::sqrt(stray_cost()); }
  size_t EndOf(size_t level) const {
    return level + 1 < series_->levels.size() ? series_->levels[level + 1].start : size();
  }

  void SetLevels(const std::vector<size_t>& starts) {
    series_->levels.clear();
    residuals_.clear();
    for (size_t i = 0; i < starts.size(); ++i) {
      const size_t end = i + 1 < starts.size() ? starts[i + 1] : size();
      const Costs segment = costs().subspan(starts[i], end - starts[i]);
      const double level = LevelOf(segment, reach());
      series_->levels.push_back({starts[i], level});
      for (const double cost : segment) residuals_.push_back(cost - level);
    }
  }

  // Whether a straight line leaves smaller residuals than the levels do, stray values apart.
  bool FitsASlope(size_t start, size_t end) const {
    std::vector<double> places;
    std::vector<double> values;
    double around_levels = 0;
    for (size_t i = start; i < end; ++i) {
      if (std::abs(residuals_[i]) > reach()) continue;
      places.push_back(static_cast<double>(i));
      values.push_back(costs()[i]);
      around_levels += residuals_[i] * residuals_[i];
    }
    const double middle = Mean(places);
    const double mean = Mean(values);
    double xx = 0;
    double xy = 0;
    double yy = 0;
    for (size_t i = 0; i < places.size(); ++i) {
      xx += std::pow(places[i] - middle, 2);
      xy += (places[i] - middle) * (values[i] - mean);
      yy += std::pow(values[i] - mean, 2);
    }
    return places.size() > 2 && yy - xy * xy / xx < around_levels;
  }

  LevelSeries* series_;
  double penalty_;
  double noise_ = 0;  // The standard deviation of the costs.
  double scale_ = 1;
  double latest_scale_ = 1;
  std::vector<double> residuals_;
};

// The largest excursions of one series that came and went.
class Strays {
 public:
  void Add(const Fit::Excursion& one) {
    for (size_t length = 1; length <= std::min(one.end - one.start, kLongest); ++length) {
      double& largest = largest_[one.nearest > 0 ? 1 : 0][length];
      largest = std::max(largest, std::abs(length == 1 ? one.furthest : one.nearest));
    }
  }

  bool HasOneLike(const Fit::Excursion& one) const {
    const size_t length = one.end - one.start;
    return length <= kLongest && largest_[one.nearest > 0 ? 1 : 0][length] >=
                                     (length == 1 ? 0.9 : 0.75) * std::abs(one.nearest);
  }

 private:
  static constexpr size_t kLongest = 3;
  std::array<std::array<double, kLongest + 1>, 2> largest_{};  // By direction and length.
};

// A few restless benchmarks must not excuse a quiet one, but strays that hit many may hit any.
Precedent PrecedentOf(const Fit::Excursion& one, const Strays& own, std::span<const Strays> all) {
  if (own.HasOneLike(one)) return Precedent::kCommonplace;
  const auto others = static_cast<size_t>(
      std::ranges::count_if(all, [&](const Strays& strays) { return strays.HasOneLike(one); }));
  const size_t many = one.end - one.start == 1 ? std::max<size_t>(5, all.size() / 20) : 2;
  return others >= many ? Precedent::kCommonplace
         : others > 0   ? Precedent::kRare
                        : Precedent::kNone;
}

Variance PriorOf(std::vector<Variance> noises) {
  std::erase_if(noises, [](const Variance& one) { return one.freedom == 0; });
  return noises.size() >= kFewestSeriesToPool ? FitPrior(noises) : kUsualNoise;
}

}  // namespace

void FindLevels(std::vector<LevelSeries>& all) {
  // Twice the logarithm of the number of places for a change is Schwarz's penalty. Ten times that
  // number leaves about one false step in ten histories, before the threshold is applied.
  double places = 0;
  for (const LevelSeries& series : all) places += static_cast<double>(series.costs.size());
  constexpr double kLeastPenalty = 20;
  const double penalty = std::max(kLeastPenalty, 2 * std::log(10 * places));

  std::vector<Fit> fits;
  std::vector<Variance> noises;
  for (LevelSeries& series : all) {
    Fit& fit = fits.emplace_back(series, penalty);
    fit.Segment(Combine(kUsualNoise, RoughNoise(series.costs)));
    noises.push_back(fit.NoiseFrom(0));
  }
  const Variance prior = PriorOf(noises);
  std::vector<Strays> strays(fits.size());
  std::vector<Strays> recent_strays(fits.size());
  for (size_t i = 0; i < fits.size(); ++i) {
    fits[i].Segment(Combine(prior, noises[i]));
    for (const Fit::Excursion& one : fits[i].Excursions()) {
      if (fits[i].IsAtAnEnd(one)) continue;
      strays[i].Add(one);
      if (fits[i].IsRecent(one.start)) recent_strays[i].Add(one);
    }
  }
  for (size_t i = 0; i < fits.size(); ++i) {
    for (const Fit::Excursion& one : fits[i].Excursions()) {
      const std::vector<Strays>& like = one.start == 0 ? strays : recent_strays;
      if (fits[i].IsAtAnEnd(one)) fits[i].SettleEnd(one, PrecedentOf(one, like[i], like));
    }
    fits[i].DoubtYoungSeries();
    fits[i].MarkGradualChanges();
  }
}

const LevelSeries::Level& LevelSeries::LevelAt(size_t point) const {
  return *std::prev(std::ranges::upper_bound(levels, point, {}, &Level::start));
}

double NoiseOf(const std::vector<double>& costs) { return std::sqrt(RoughNoise(costs).value); }

}  // namespace xla_dev::history
