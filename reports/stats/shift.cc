#include "reports/stats/shift.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "reports/stats/statistics.h"

namespace xla_dev {
namespace {

// How many of the smallest signed-rank sums of n values together have probability `alpha` or less.
size_t SumsInTail(size_t n, double alpha) {
  std::vector<double> chance(n * (n + 1) / 4 + 1);
  chance[0] = 1;
  for (size_t rank = 1; rank <= n; ++rank) {
    for (size_t sum = chance.size(); sum-- > 0;) {
      chance[sum] = (chance[sum] + (sum >= rank ? chance[sum - rank] : 0)) / 2;
    }
  }
  std::partial_sum(chance.begin(), chance.end(), chance.begin());
  return std::ranges::upper_bound(chance, alpha) - chance.begin();
}

struct TrimmedMean {
  double value;
  double variance;
  double freedom;
};

TrimmedMean TrimFifths(std::vector<double> values) {
  std::ranges::sort(values);
  const size_t cut = values.size() / 5;
  const std::span<const double> kept = std::span(values).subspan(cut, values.size() - 2 * cut);
  std::vector<double> winsorised = values;
  for (double& value : winsorised) value = std::clamp(value, kept.front(), kept.back());
  const double squares =
      std::pow(StandardDeviation(winsorised), 2) * static_cast<double>(values.size() - 1);
  const auto count = static_cast<double>(kept.size());
  return {Mean(kept), squares / (count * (count - 1)), count - 1};
}

// The mean difference between the logarithm of an estimated variance and that of the true one.
double LogBias(double freedom) { return boost::math::digamma(freedom / 2) - std::log(freedom / 2); }

double LogVariance(double freedom) { return boost::math::trigamma(freedom / 2); }

}  // namespace

Shift PairedShift(std::span<const double> differences, double alpha) {
  std::vector<double> averages;
  for (size_t i = 0; i < differences.size(); ++i) {
    for (size_t j = i; j < differences.size(); ++j) {
      averages.push_back(std::midpoint(differences[i], differences[j]));
    }
  }
  std::ranges::sort(averages);
  const size_t tail = SumsInTail(differences.size(), alpha);
  constexpr double kUnbounded = std::numeric_limits<double>::infinity();
  if (tail == 0) return {Median(averages), -kUnbounded, kUnbounded};
  return {Median(averages), averages[tail - 1], averages[averages.size() - tail]};
}

Shift UnpairedShift(std::vector<double> before, std::vector<double> after, double alpha) {
  const TrimmedMean first = TrimFifths(std::move(before));
  const TrimmedMean second = TrimFifths(std::move(after));
  const double estimate = second.value - first.value;
  const double variance = first.variance + second.variance;
  if (variance == 0) return {estimate, estimate, estimate};

  const double freedom = 1 / (std::pow(first.variance / variance, 2) / first.freedom +
                              std::pow(second.variance / variance, 2) / second.freedom);
  const double margin = CriticalT(freedom, alpha) * std::sqrt(variance);
  return {estimate, estimate - margin, estimate + margin};
}

double PoissonTail(double expected, double count) { return boost::math::gamma_p(count, expected); }

double CriticalT(double freedom, double alpha) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return -quantile(boost::math::students_t_distribution<double, InDoubles>(freedom), alpha);
}

Variance Combine(const Variance& one, const Variance& other) {
  const double freedom = one.freedom + other.freedom;
  return {(one.value * one.freedom + other.value * other.freedom) / freedom, freedom};
}

Variance FitPrior(std::span<const Variance> estimates) {
  constexpr double kLeast = 1e-8;  // Rounded figures may agree exactly.
  std::vector<double> logs;
  std::vector<double> by_chance;
  for (const Variance& one : estimates) {
    logs.push_back(std::log(std::max(one.value, kLeast)) - LogBias(one.freedom));
    by_chance.push_back(LogVariance(one.freedom));
  }
  const double unexplained = std::pow(StandardDeviation(logs), 2) - Mean(by_chance);
  // The degrees of freedom are capped, since the fit is itself uncertain.
  double freedom = std::min(static_cast<double>(estimates.size()) / 2, 30.0);
  while (freedom > 0.25 && LogVariance(freedom) < unexplained) freedom *= 0.95;
  return {std::exp(Mean(logs) + LogBias(freedom)), freedom};
}

}  // namespace xla_dev
