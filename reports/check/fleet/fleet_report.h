#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reports/check/fleet/fleet.h"
#include "reports/check/limits.h"
#include "reports/formats/exports.h"
#include "reports/model/chart.h"
#include "reports/model/context.h"
#include "reports/model/document.h"
#include "xla_dev/base/clock.h"

namespace xla_dev::check {

// Cards that ought to give the same figures.
struct HardwareGroup {
  std::string Label() const { return link.empty() ? name : name + ", " + link; }

  std::string name;
  std::string link;  // Empty unless the model is common on several kinds of link.
  std::vector<const FleetCard*> cards;
  bool is_of_program = false;  // The cards have run one program, whose speed alone is compared.
};

std::vector<HardwareGroup> GroupHardware(const Fleet& fleet);
std::vector<HardwareGroup> GroupByProgram(const Fleet& fleet);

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

// Something that keeps a host from being accepted.
struct FleetFinding {
  enum class Kind : uint8_t { kFailedCheck, kOutlier, kOddity, kMissing, kUnsettled };

  struct Card {
    std::string platform;
    int ordinal = 0;
    std::string uuid;
    std::string pci_address;
    std::string serial;
  };

  static FleetFinding Missing(const std::string& host);
  static FleetFinding OfOutlier(const std::string& host, Check check, double value, double median,
                                const std::string& group, const char* next_step);
  static std::optional<Card> Identify(const FleetCard* card);

  // "gpu17 cuda:3", or the host alone.
  std::string Subject() const;
  // "cuda:3", or empty.
  std::string Device() const;

  Kind kind = Kind::kFailedCheck;
  std::string host;
  std::optional<Card> card;  // Unset for a finding about the whole node.
  std::string name;
  std::string message;
  double value = 0;  // Only an outlier has a value, a median and a group.
  double median = 0;
  std::string group;
  Advice advice;
  std::string drain_reason;  // If empty, the reason is made from the name and the message.
};

// What the cards' results of a program say when they are set beside each other.
struct ReplayVotes {
  std::vector<FleetFinding> findings;
  std::set<const StoredCheck*> confirmed;    // The results that the fleet has settled, either way.
  std::set<std::string_view> right_digests;  // Those of each majority.
  std::set<std::string> compared;  // The hosts with a card that has its like in the fleet.
};
ReplayVotes CountVotes(const Fleet& fleet);

struct GroupFigures {
  std::string Label() const { return HardwareGroup{name, link}.Label(); }

  std::string name;
  std::string link;
  size_t cards = 0;
  std::vector<Spread> spreads;
};

struct NotTested {
  std::string what;
  std::set<std::string> hosts;
};

inline constexpr const char* kFleetKind = "fleet";

struct FleetReport {
  static constexpr ReportTraits kTraits{.kinds = {kFleetKind}};
  static absl::StatusOr<FleetReport> FromJson(const Json& json);

  Verdict verdict() const;
  Conclusion conclusion() const { return ConclusionOf(verdict()); }

  // The hosts that have a finding.
  std::set<std::string> Unhealthy() const;

  // One line for each host that has a finding other than an unsettled one.
  std::map<std::string, std::string> DrainReasons() const;

  RunContext context;
  size_t reports = 0;
  size_t cards = 0;
  std::set<std::string> hosts;  // The hosts that sent a report.
  std::map<std::string, std::set<int>> devices_by_host;
  std::vector<GroupFigures> groups;
  std::vector<FleetFinding> findings;
  std::vector<Unreadable> unreadable;
  // These two lists spell hosts as --hosts does, and omit names that are unsafe in a command.
  std::vector<std::string> bad_hosts;
  std::vector<std::string> check_again;  // The hosts whose findings are all unsettled.
  std::vector<NotTested> not_tested;
  std::vector<std::string> warnings;
};

// `expected` is empty if the operator gave no list. A report is stale when it is `max_age` older
// than the newest.
FleetReport JudgeFleet(const NodeReports& read, const Fleet& fleet,
                       const std::vector<std::string>& expected, Nanos max_age);

std::string RenderJson(const FleetReport& report);
Document MakeDocument(const FleetReport& report);
std::vector<Chart> MakeCharts(const FleetReport& report);
std::vector<Reading> MakeReadings(const FleetReport& report);
Sheet MakeSheet(const FleetReport& report);
std::vector<JunitCase> MakeJunitCases(const FleetReport& report);

// Adds what each host's own reports show: its faults, and what they leave unsettled.
void JudgeHosts(const Fleet& fleet, const ReplayVotes& votes, Nanos max_age, FleetReport& report);

// Adds the hosts that were checked less thoroughly than others. Call it after all other findings.
void AddWeakerHosts(const Fleet& fleet, Nanos max_age, FleetReport& report);
void AddNotTested(const Fleet& fleet, const ReplayVotes& votes, FleetReport& report);

// Adds the ranks that were lost from a check of the network, the hosts behind a bad uplink, and
// teams that are slow as a whole.
void AddNetworkFindings(const NodeReports& read, const Fleet& fleet, FleetReport& report);
void AddBadUplinks(const NodeReports& read, FleetReport& report);

// "a, b, c and 7 more".
std::string NameSome(const std::set<std::string>& hosts);

}  // namespace xla_dev::check
