#pragma once

#include <span>

namespace xla_dev {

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
