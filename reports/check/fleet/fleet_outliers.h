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
  std::string link;  // Empty unless the model is common on several kinds of link.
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
  double deviation;  // The robust deviation of the logarithms.
  double least;
  double most;
  std::vector<double> quantiles;  // At evenly spaced ranks, from the least to the most.
  bool is_split = false;
};

// The spread of each figure that at least three cards have, leaving out the `excluded` hosts.
std::vector<Spread> SpreadsOf(const HardwareGroup& group,
                              const std::set<std::string>& excluded = {});

struct Outlier {
  const FleetCard* card;
  const CheckKind* kind;
  double value;
  double median;
  const HardwareGroup* group;
};

// Finds the cards that are worse than the rest of their group, worst first.
std::vector<Outlier> FindOutliers(const std::vector<HardwareGroup>& groups);

// The figures of a fabric's ports, which do not scatter between hosts of one design.
inline constexpr std::array kPortFigures = {Check::kIbPorts, Check::kIbRate, Check::kIbTotalRate,
                                            Check::kIbWidth};

// One of kPortFigures, for each host of the group that reported it.
std::map<std::string, double> PortFigures(const Fleet& fleet, const HardwareGroup& group,
                                          Check check);

// The best figure that two of the hosts, and a quarter of them, reach.
double UsualPortFigure(const std::map<std::string, double>& by_host);

// Bounds that the healthy hosts and their cards keep, with room to spare where figures scatter.
std::vector<Limits::Section> DeriveLimits(const Fleet& fleet,
                                          const std::set<std::string>& bad_hosts);

// Whether `count` of `total` hosts are too few to be a deliberate second configuration.
bool IsRare(size_t count, size_t total);

}  // namespace xla_dev::check
