#pragma once

#include <set>
#include <string>
#include <vector>

#include "reports/check/fleet/fleet.h"
#include "reports/check/limits.h"

namespace xla_dev::check {

// Cards that ought to give the same figures.
struct HardwareGroup {
  std::string Label() const { return link.empty() ? name : name + ", " + link; }

  std::string name;
  std::string link;  // Empty unless the model is common on several.
  std::vector<const FleetCard*> cards;
};

std::vector<HardwareGroup> GroupHardware(const Fleet& fleet);

// One figure across a group. Where its hosts fall into a fast and a slow cluster, `hosts`, `median`
// and `deviation` are the fast one's.
struct Spread {
  const CheckKind* kind;
  size_t cards;
  size_t hosts;
  double median;
  double deviation;  // Of the logarithms, by their median absolute deviation.
  double least;
  double most;
  std::vector<double> quantiles;  // At evenly spaced ranks, from the least to the most.
  bool is_split = false;
};

// Of the cards that are on none of `excluded` hosts. A figure needs three.
std::vector<Spread> SpreadsOf(const HardwareGroup& group,
                              const std::set<std::string>& excluded = {});

struct Outlier {
  const FleetCard* card;
  const CheckKind* kind;
  double value;
  double median;
  const HardwareGroup* group;
};

// Worst first. Only what is worse than the rest stands out.
std::vector<Outlier> FindOutliers(const std::vector<HardwareGroup>& groups);

// Bounds that the cards on healthy hosts keep with room to spare.
std::vector<Limits::Section> DeriveLimits(const std::vector<HardwareGroup>& groups,
                                          const std::set<std::string>& bad_hosts);

// Whether `count` of `total` hosts are too few to be a deliberate second configuration.
bool IsRare(size_t count, size_t total);

}  // namespace xla_dev::check
