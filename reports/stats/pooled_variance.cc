#include <algorithm>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>
#include <vector>

#include "reports/stats/shift.h"
#include "reports/stats/statistics.h"

namespace xla_dev {
namespace {

// How far the logarithm of an estimate lies from that of the truth, on average.
double LogBias(double freedom) { return boost::math::digamma(freedom / 2) - std::log(freedom / 2); }

double LogVariance(double freedom) { return boost::math::trigamma(freedom / 2); }

}  // namespace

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
  // Capped, since the fit is itself uncertain.
  double freedom = std::min(static_cast<double>(estimates.size()) / 2, 30.0);
  while (freedom > 0.25 && LogVariance(freedom) < unexplained) freedom *= 0.95;
  return {std::exp(Mean(logs) + LogBias(freedom)), freedom};
}

}  // namespace xla_dev
