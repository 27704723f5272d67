#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "reports/check/fleet/fleet_report.h"
#include "reports/stats/shift.h"
#include "reports/stats/statistics.h"

namespace xla_dev::check {
namespace {

// A gap this large is an outlier even in a small group.
constexpr double kPlainDeviations = 6;
constexpr double kPlainGap = 0.25;

size_t CountHosts(const std::vector<const FleetCard*>& cards) {
  std::set<std::string_view> hosts;
  for (const FleetCard* card : cards) hosts.insert(card->host());
  return hosts.size();
}

// The logarithm of how much worse than the median `value` is.
double LogGap(const CheckKind& kind, double value, double median) {
  return std::log(kind.bound == CheckKind::Bound::kFloor ? median / value : value / median);
}

double LogGapOf(const CheckKind& kind, double share) {
  return LogGap(kind, kind.bound == CheckKind::Bound::kFloor ? 1 - share : 1 + share, 1);
}

double PlainLogGap(const CheckKind& kind) {
  return LogGapOf(kind, std::max(kPlainGap, 2 * kind.least_gap));
}

double LogDeviation(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  return RobustDeviation(std::move(values));
}

using ValuesByHost = absl::flat_hash_map<std::string_view, std::vector<double>>;

// Where the hosts fall into a fast and a slow cluster, a median could lie in the slow one or
// between the two. This drops the slow one.
void KeepFastCluster(ValuesByHost& by_host, const CheckKind& kind) {
  const auto cost_of = [&](const auto& host) { return LogGap(kind, Median(host.second), 1); };
  std::vector<double> costs;
  for (const auto& host : by_host) costs.push_back(cost_of(host));
  std::ranges::sort(costs);

  const size_t hosts = costs.size();
  constexpr size_t kFewHosts = 8;  // Too few to show their scatter.
  for (size_t fast = std::max<size_t>(2, (hosts + 3) / 4); 4 * fast <= 3 * hosts; ++fast) {
    const double gap = costs[fast] - costs[fast - 1];
    if (gap <= LogGapOf(kind, kind.least_gap) || (fast < 3 && 2 * fast < hosts)) continue;
    const auto split = costs.begin() + static_cast<ptrdiff_t>(fast);
    const double bar = 4 * RobustDeviation({costs.begin(), split});
    const bool is_clear = gap > PlainLogGap(kind) ||
                          (hosts >= kFewHosts && gap > 4 * RobustDeviation({split, costs.end()}));
    if (gap <= bar || !is_clear) continue;
    absl::erase_if(by_host, [&](const auto& host) { return cost_of(host) >= *split; });
    return;
  }
}

std::vector<double> Quantiles(std::vector<double> values) {
  constexpr size_t kMostSteps = 100;
  std::ranges::sort(values);
  const size_t steps = std::min(values.size() - 1, kMostSteps);
  std::vector<double> quantiles(steps + 1);
  for (size_t i = 0; i <= steps; ++i) quantiles[i] = values[i * (values.size() - 1) / steps];
  return quantiles;
}

}  // namespace

bool IsRare(size_t count, size_t total) { return count < 3 || 4 * count < total; }

std::vector<HardwareGroup> GroupHardware(const Fleet& fleet) {
  std::map<std::string, std::map<std::string, std::vector<const FleetCard*>>> models;
  for (const auto& [key, card] : fleet.cards)
    models[card.card->name][card.card->link].push_back(&card);

  // A card in a slot that is narrow by mistake must not hide in a group of its own.
  std::vector<HardwareGroup> groups;
  for (const auto& [name, links] : models) {
    const auto usual =
        std::ranges::max_element(links, {}, [](const auto& link) { return link.second.size(); });
    size_t hosts = 0;
    for (const auto& link : links) hosts += CountHosts(link.second);
    const size_t main = groups.size();
    groups.push_back({name});
    for (const auto& [link, cards] : links) {
      if (link == usual->first || link.empty() || IsRare(CountHosts(cards), hosts)) {
        groups[main].cards.insert(groups[main].cards.end(), cards.begin(), cards.end());
      } else {
        groups[main].link = usual->first;
        groups.push_back({name, link, cards});
      }
    }
  }
  return groups;
}

std::vector<Spread> SpreadsOf(const HardwareGroup& group, const std::set<std::string>& excluded) {
  std::vector<Spread> spreads;
  for (const CheckKind& kind : kCheckKinds) {
    if (kind.least_gap == 0 || (kind.id == Check::kProgramSpeed) != group.is_of_program) continue;
    ValuesByHost by_host;
    std::vector<double> values;
    for (const FleetCard* card : group.cards) {
      const std::optional<double> value = card->Figure(kind.id);
      if (!value || excluded.contains(card->host())) continue;
      by_host[card->host()].push_back(values.emplace_back(*value));
    }
    if (values.size() < 3) continue;
    const std::vector<double> quantiles = Quantiles(values);
    KeepFastCluster(by_host, kind);
    std::vector<double> fast;
    for (const auto& host : by_host)
      fast.insert(fast.end(), host.second.begin(), host.second.end());
    spreads.push_back({&kind, values.size(), by_host.size(), Median(fast), LogDeviation(fast),
                       quantiles.front(), quantiles.back(), quantiles,
                       fast.size() < values.size()});
  }
  return spreads;
}

std::vector<Outlier> FindOutliers(const std::vector<HardwareGroup>& groups) {
  // This risk holds for the whole fleet together, if its figures scatter normally.
  constexpr double kFalseAlarmRisk = 0.005;
  // A median absolute deviation is as sure as a standard deviation from this share of the values.
  constexpr double kEfficiency = 0.37;
  std::vector<std::vector<Spread>> spreads;
  double figures = 0;
  for (const HardwareGroup& group : groups) {
    for (const Spread& spread : spreads.emplace_back(SpreadsOf(group)))
      figures += static_cast<double>(spread.cards);
  }

  std::vector<Outlier> outliers;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const Spread& spread : spreads[i]) {
      const CheckKind& kind = *spread.kind;
      // The cards of one host vary together, so the sample size is the number of hosts.
      const double freedom = std::max(kEfficiency * static_cast<double>(spread.hosts), 1.0);
      const double significant = CriticalT(freedom, kFalseAlarmRisk / figures) * spread.deviation;
      const double plain = std::max(kPlainDeviations * spread.deviation, PlainLogGap(kind));
      const double apart = spread.is_split ? kPlainDeviations * spread.deviation : plain;
      const double bar = std::max(std::min(significant, apart), LogGapOf(kind, kind.least_gap));
      for (const FleetCard* card : groups[i].cards) {
        const std::optional<double> value = card->Figure(kind.id);
        if (value && LogGap(kind, *value, spread.median) > bar)
          outliers.push_back({card, &kind, *value, spread.median, &groups[i]});
      }
    }
  }
  std::ranges::stable_sort(
      outliers, {}, [](const Outlier& one) { return -LogGap(*one.kind, one.value, one.median); });
  return outliers;
}

std::map<std::string, double> PortFigures(const Fleet& fleet, const HardwareGroup& group,
                                          Check check) {
  std::map<std::string, double> by_host;
  for (const FleetCard* card : group.cards) {
    const ReportedResult* const latest = fleet.nodes.at(card->host()).Latest(check);
    if (latest == nullptr || latest->check->unsettled) continue;
    if (!std::isnan(latest->check->value)) {
      by_host[card->host()] = latest->check->value;
    } else if (check == Check::kIbPorts) {
      by_host[card->host()] = 0;  // The host has no adapter at all.
    }
  }
  return by_host;
}

double UsualPortFigure(const std::map<std::string, double>& by_host) {
  std::vector<double> values;
  for (const auto& entry : by_host) values.push_back(entry.second);
  std::ranges::sort(values, std::greater());
  const size_t hosts = values.size();
  return hosts == 0 ? 0 : values[std::max<size_t>((hosts + 3) / 4, hosts > 2 ? 2 : 1) - 1];
}

std::vector<Limits::Section> DeriveLimits(const Fleet& fleet,
                                          const std::set<std::string>& bad_hosts) {
  std::vector<Limits::Section> sections;
  for (const HardwareGroup& group : GroupHardware(fleet)) {
    Limits::Section section{.facts = {{"name", group.name}}};
    if (!group.link.empty()) section.facts["link"] = group.link;
    for (const Spread& spread : SpreadsOf(group, bad_hosts)) {
      const CheckKind& kind = *spread.kind;
      const bool is_floor = kind.bound == CheckKind::Bound::kFloor;
      constexpr double kRounding = 0.01;  // A limit is written to three digits.
      const double room = std::max(
          {kPlainDeviations * spread.deviation, LogGapOf(kind, kind.least_gap),
           LogGap(kind, is_floor ? spread.least : spread.most, spread.median) + kRounding});
      section.limits.values[kind.id] = spread.median * std::exp(is_floor ? -room : room);
    }
    for (const Check check : kPortFigures) {
      std::map<std::string, double> by_host = PortFigures(fleet, group, check);
      std::erase_if(by_host, [&](const auto& host) { return bad_hosts.contains(host.first); });
      if (by_host.size() < 3) continue;
      const double least = std::ranges::min(by_host | std::views::values);
      if (least > 0) section.limits.values[check] = least;
    }
    if (!section.limits.values.empty()) sections.push_back(std::move(section));
  }
  return sections;
}

}  // namespace xla_dev::check
