#pragma once

#include <span>
#include <vector>

namespace xla_dev {

// How far one set of values lies from another, with confidence bounds.

// The truth is below `low`, and likewise above `high`, with probability `alpha` at most. A bound
// that the values are too few to give is infinite.
struct Shift {
  double estimate;
  double low;
  double high;
};

// The Hodges-Lehmann estimate of the differences' centre, with exact signed-rank bounds. There must
// be a difference, and the time taken is cubic in their number.
Shift PairedShift(std::span<const double> differences, double alpha);

// `after` less `before`, by Yuen's test: Welch's t on means trimmed by a fifth at each end. Unlike
// ranks, it can be sure of a large change from three values a side. Each side needs two.
Shift UnpairedShift(std::vector<double> before, std::vector<double> after, double alpha);

// The value that Student's t exceeds with probability `alpha`.
double CriticalT(double freedom, double alpha);

// The chance of `count` events or more, one at least, where `expected` come on average.
double PoissonTail(double expected, double count);

// An estimate, and its degrees of freedom.
struct Variance {
  double value;
  double freedom;
};

// Weighs each by its degrees of freedom.
Variance Combine(const Variance& one, const Variance& other);

// What many estimates, each from a few values, say of any one of them: Smyth's empirical Bayes
// prior (2004). The more the true variances differ, the fewer degrees of freedom it has.
Variance FitPrior(std::span<const Variance> estimates);

}  // namespace xla_dev
