#include "reports/history/levels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "reports/stats/change_points.h"
#include "reports/stats/shift.h"
#include "reports/stats/statistics.h"

namespace xla_dev::history {
namespace {

// What is assumed of a series that is too short to show its own noise.
constexpr Variance kUsualNoise{.value = 0.03 * 0.03, .freedom = 2};
constexpr double kLeastNoise = 0.003;  // Rounded figures may agree exactly.
constexpr size_t kFewestToShowNoise = 4;
constexpr size_t kFewestSeriesToPool = 8;
// The median of so many runs is no stray value.
constexpr size_t kRunsThatConfirm = 3;
// A change costs as much as this many stray values. So three commits at either end make a level,
// and six in the middle.
constexpr double kStraysPerChange = 2.5;

using Costs = std::span<const double>;

// Unlike the usual median, it is one of the values, even where they fall into two equal groups.
double LowerMedian(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// The mean of those within `reach` of the median.
double LevelOf(Costs costs, double reach) {
  std::vector<double> near(costs.begin(), costs.end());
  const double middle = LowerMedian(near);
  std::erase_if(near, [&](double cost) { return std::abs(cost - middle) > reach; });
  return Mean(near);
}

// From the differences between neighbours, which a step hardly moves.
Variance RoughNoise(Costs costs) {
  if (costs.size() < kFewestToShowNoise) return {0, 0};
  std::vector<double> gaps;
  for (size_t i = 1; i < costs.size(); ++i) gaps.push_back(std::abs(costs[i] - costs[i - 1]));
  constexpr double kDeviationsPerMedianGap = 1.0483;
  return {std::pow(kDeviationsPerMedianGap * Median(gaps), 2), static_cast<double>(gaps.size())};
}

class Fit {
 public:
  Fit(LevelSeries& series, double penalty) : series_(&series), penalty_(penalty) {}

  void Segment(const Variance& noise) {
    noise_ = std::max(std::sqrt(noise.value), kLeastNoise);
    // Widened as Student's t is, since the noise is only estimated.
    scale_ = noise_ * std::sqrt(1 + penalty_ / (2 * std::max(noise.freedom, 2.0)));
    std::vector<Observation> observations;
    for (size_t i = 0; i < size(); ++i) {
      const bool is_confirmed = series_->runs[i] >= kRunsThatConfirm;
      observations.push_back({costs()[i] / scale_, is_confirmed ? 1.5 * penalty_ : stray_cost()});
    }
    SetLevels(FindChangePoints(observations, penalty_));
  }

  // From the residuals, which also hold the slow wandering that neighbours share.
  Variance Noise() const {
    if (size() < kFewestToShowNoise) return {0, 0};
    std::vector<double> sizes;
    for (const double residual : residuals_) sizes.push_back(std::abs(residual));
    constexpr double kDeviationsPerMedianSize = 1.4826;
    const double far = 3.5 * std::max(noise_, kDeviationsPerMedianSize * LowerMedian(sizes));
    double squares = 0;
    double freedom = -static_cast<double>(series_->levels.size());
    for (const double residual : residuals_) {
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
      if (std::abs(residual) <= reach()) continue;
      if (all.empty() || all.back().end < i || all.back().nearest * residual < 0)
        all.push_back({i, i, residual, residual});
      Excursion& last = all.back();
      last.end = i + 1;
      if (std::abs(residual) < std::abs(last.nearest)) last.nearest = residual;
      if (std::abs(residual) > std::abs(last.furthest)) last.furthest = residual;
    }
    return all;
  }
  bool IsAtAnEnd(const Excursion& one) const { return (one.start == 0) != (one.end == size()); }

  // An excursion at an end may be a level of which little has been seen.
  void SettleEnd(const Excursion& one, bool has_precedent) {
    const size_t length = one.end - one.start;
    if (static_cast<double>(length) * std::pow(one.nearest / scale_, 2) < penalty_) return;
    const size_t change = one.start == 0 ? one.end : one.start;
    if (length > 1 && !has_precedent && std::abs(one.furthest - one.nearest) < reach()) {
      std::vector<size_t> starts = {change};
      for (const LevelSeries::Level& level : series_->levels) {
        if (level.start != change) starts.push_back(level.start);
      }
      std::ranges::sort(starts);
      return SetLevels(starts);
    }
    const double level = (one.start == 0 ? series_->levels.front() : series_->levels.back()).cost;
    if (one.start > 0 && one.nearest > 0)
      series_->open_rises.push_back({change, level, level + one.nearest, has_precedent});
    // The first commit is of interest only where no stray value has been as fast.
    if (one.start == 0 && one.nearest < 0 && !has_precedent)
      series_->open_rises.push_back({change, level + one.nearest, level, has_precedent});
  }

  void MarkGradualChanges() {
    std::vector<LevelSeries::Level>& levels = series_->levels;
    for (size_t i = 1; i < levels.size(); ++i)
      levels[i].is_gradual = FitsASlope(levels[i - 1].start, EndOf(i));
  }

 private:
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
  std::vector<double> residuals_;
};

// The largest excursions that came and went, anywhere in the history.
class Precedents {
 public:
  void Add(const Fit::Excursion& one) {
    for (size_t length = 1; length <= std::min(one.end - one.start, kLongest); ++length) {
      double& largest = largest_[one.nearest > 0 ? 1 : 0][length];
      largest = std::max(largest, std::abs(one.nearest));
    }
  }

  bool Has(const Fit::Excursion& one) const {
    const size_t length = one.end - one.start;
    return length <= kLongest &&
           largest_[one.nearest > 0 ? 1 : 0][length] >= 0.75 * std::abs(one.nearest);
  }

 private:
  static constexpr size_t kLongest = 3;
  std::array<std::array<double, kLongest + 1>, 2> largest_{};  // By direction and length.
};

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
    noises.push_back(fit.Noise());
  }
  const Variance prior = PriorOf(noises);
  Precedents precedents;
  for (size_t i = 0; i < fits.size(); ++i) {
    fits[i].Segment(Combine(prior, noises[i]));
    for (const Fit::Excursion& one : fits[i].Excursions()) {
      if (!fits[i].IsAtAnEnd(one)) precedents.Add(one);
    }
  }
  for (Fit& fit : fits) {
    for (const Fit::Excursion& one : fit.Excursions()) {
      if (fit.IsAtAnEnd(one)) fit.SettleEnd(one, precedents.Has(one));
    }
    fit.MarkGradualChanges();
  }
}

}  // namespace xla_dev::history
