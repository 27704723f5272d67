#pragma once

#include <span>
#include <vector>

namespace xla_dev {

// How far one set of values lies from another, with confidence bounds.

// An estimate with confidence bounds. The true value lies below `low` with probability at most
// `alpha`, and likewise above `high`. With too few values, a bound is infinite.
struct Shift {
  double estimate;
  double low;
  double high;
};

// The Hodges-Lehmann estimate of the differences' centre, with exact signed-rank bounds. There must
// be at least one difference, and the time taken is cubic in their number.
Shift PairedShift(std::span<const double> differences, double alpha);

// Estimates `after` minus `before` by Yuen's test: Welch's t on means trimmed by a fifth at each
// end. Unlike ranks, it can be sure of a large change from three values a side. Each side needs at
// least two values.
Shift UnpairedShift(std::vector<double> before, std::vector<double> after, double alpha);

// The value that Student's t exceeds with probability `alpha`.
double CriticalT(double freedom, double alpha);

// The chance of at least `count` events, where `expected` is the mean. `count` is 1 or more.
double PoissonTail(double expected, double count);

// An estimate of a variance, and its degrees of freedom.
struct Variance {
  double value;
  double freedom;
};

// Pools two estimates, weighted by their degrees of freedom.
Variance Combine(const Variance& one, const Variance& other);

// Fits Smyth's empirical Bayes prior (2004) to many variances, each estimated from a few values.
// The more the true variances differ, the fewer degrees of freedom the prior has.
Variance FitPrior(std::span<const Variance> estimates);

}  // namespace xla_dev
