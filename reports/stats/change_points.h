#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace xla_dev {

struct Observation {
  double value;         // In standard deviations of the noise.
  double largest_cost;  // What it costs as an outlier, however far off it lies.
};

// Where each segment of constant level begins; the first at 0. They minimise the squared residuals,
// each capped, plus `penalty` for each change. This is the biweight loss of Fearnhead and Rigaill,
// "Changepoint Detection in the Presence of Outliers" (2019), with their recursion run on a grid of
// levels. The time is the number of observations times that of distinct levels among them.
std::vector<size_t> FindChangePoints(std::span<const Observation> series, double penalty);

}  // namespace xla_dev
