#include "scenarios/check/network/pairing.h"

#include <functional>
#include <numeric>
#include <tuple>

#include "reports/check/disjoint_sets.h"

namespace xla_dev::check {
namespace {

using enum Trial::Outcome;

constexpr int kMostRounds = 10;
constexpr int kMostRoundsWithNoGoodPair = 7;

// In a small team, two rounds could put a bad node in every pair.
int OpeningRounds(size_t members) { return members >= 3 && members <= 6 ? 3 : 2; }

// Chooses the pairs of one round.
class RoundPlanner {
 public:
  explicit RoundPlanner(const TeamRecord& record) : record_(record) {}

  std::vector<Trial> Plan() {
    const int rounds = record_.rounds;
    if (free_.size() < 2 || rounds == kMostRounds) return {};
    const bool has_proven =
        std::ranges::any_of(free_, [&](int rank) { return proven_.contains(rank); });
    if (rounds < OpeningRounds(record_.members.size()) ||
        (!has_proven &&
         rounds < std::min<int64_t>(std::ssize(free_) - 1, kMostRoundsWithNoGoodPair))) {
      PairNeighbours();
    } else {
      // A doubtful path is tried alone, so that no other loads an uplink that they share.
      if (!BridgeIslands()) RepeatBadPath();
      PairSuspects();
    }
    std::map<std::string, int> load;
    for (const Trial& pair : pairs_) {
      for (const int rank : {pair.first, pair.second}) load[record_.hosts.at(rank)] += 1;
    }
    for (Trial& pair : pairs_)
      pair.sharing =
          std::max(load[record_.hosts.at(pair.first)], load[record_.hosts.at(pair.second)]);
    return pairs_;
  }

 private:
  // Two such rounds make a ring. Few of its pairs leave a switch, and every switch's edge has one.
  void PairNeighbours() {
    std::vector<int> ring = free_;
    std::ranges::rotate(ring, ring.begin() + record_.rounds % std::ssize(ring));
    for (const int rank : ring) {
      std::vector<int> partners = ring;
      std::erase_if(partners, [&](int other) { return !CanPair(rank, other); });
      if (!partners.empty())
        Add(rank, std::ranges::min(partners, {}, [&](int other) { return Meetings(rank, other); }));
    }
  }

  // A suspect meets each island, since it may be sound and on the other side of a bad uplink.
  void PairSuspects() {
    std::vector<int> suspects = free_;
    std::erase_if(suspects, [&](int rank) { return proven_.contains(rank); });
    std::ranges::stable_sort(suspects, {}, [&](int rank) { return record_.Evidence(rank).size(); });
    for (const int suspect : suspects) {
      const std::vector<Trial> evidence = record_.Evidence(suspect);
      const auto has_met = [&](int rank) {
        return std::ranges::any_of(evidence, [&](const Trial& trial) {
          return islands_.at(trial.PartnerOf(suspect)) == islands_.at(rank);
        });
      };
      std::vector<int> partners(proven_.begin(), proven_.end());
      std::erase_if(partners, [&](int rank) {
        return !CanPair(suspect, rank) || (AreConclusive(evidence) && has_met(rank));
      });
      if (partners.empty()) continue;
      Add(suspect, std::ranges::min(partners, {}, [&](int rank) {
            return std::tuple(has_met(rank), Meetings(suspect, rank), std::abs(rank - suspect));
          }));
    }
  }

  // Gives whether it has paired two islands that have failed together before.
  bool BridgeIslands() {
    // Two bad paths cut the ring as a bad uplink does, so it takes a third.
    constexpr int kFailuresToSplit = 3;
    std::map<std::pair<int, int>, int> failures;
    const auto islands_of = [&](int one, int other) -> std::pair<int, int> {
      return std::minmax(islands_.at(one), islands_.at(other));
    };
    for (const Trial& trial : record_.trials) {
      if (proven_.contains(trial.first) && proven_.contains(trial.second))
        failures[islands_of(trial.first, trial.second)] += 1;
    }
    std::vector<std::tuple<int, int64_t, int, int>> bridges;
    for (const int one : proven_) {
      for (const int other : proven_) {
        const int failed = failures[islands_of(one, other)];
        if (islands_.at(one) < islands_.at(other) && failed < kFailuresToSplit)
          bridges.emplace_back(failed, Meetings(one, other), one, other);
      }
    }
    std::ranges::sort(bridges);
    DisjointSets<int> bridged;
    for (const auto& [failed, meetings, one, other] : bridges) {
      if (!CanPair(one, other) ||
          bridged.Find(islands_.at(one)) == bridged.Find(islands_.at(other)))
        continue;
      bridged.Join(islands_.at(one), islands_.at(other));
      Add(one, other);
      if (failed > 0) return true;
    }
    return false;
  }

  void RepeatBadPath() {
    for (const Trial& path : record_.BadPaths()) {
      if (!AreConclusive(record_.TrialsOfPath(path)) && path.outcome != kCorrupt &&
          CanPair(path.first, path.second)) {
        Add(path.first, path.second);
        return;
      }
    }
  }

  // Two ranks of one host do not use the network, and would set a standard that no other pair
  // meets.
  bool CanPair(int one, int other) const {
    return one != other && std::ranges::count(free_, one) > 0 &&
           std::ranges::count(free_, other) > 0 &&
           (!has_several_hosts_ || record_.hosts.at(one) != record_.hosts.at(other));
  }

  int64_t Meetings(int one, int other) const {
    return std::ranges::count_if(
        record_.trials, [&](const Trial& trial) { return trial.Has(one) && trial.Has(other); });
  }

  void Add(int one, int other) {
    std::erase_if(free_, [&](int rank) { return rank == one || rank == other; });
    pairs_.push_back({std::min(one, other), std::max(one, other)});
  }

  const TeamRecord& record_;
  const bool has_several_hosts_ = record_.HasSeveralHosts();
  const std::set<int> proven_ = record_.Proven();
  const std::map<int, int> islands_ = record_.Islands();
  std::vector<int> free_ = record_.Active();
  std::vector<Trial> pairs_;
};

constexpr int kOppositeRound = 3;  // The rounds before it make the ring.
constexpr int kMostAttempts = 4;

// The round in which `team` meets the next one. A ring of odd length takes three.
int RoundWithNext(int team, int teams) {
  return teams % 2 == 1 && team == teams - 1 ? 2 : team % 2;
}

std::optional<int> OtherTeam(int round, int team, int teams) {
  if (teams < 2) return std::nullopt;
  const int previous = (team + teams - 1) % teams;
  if (round == RoundWithNext(team, teams)) return (team + 1) % teams;
  if (round == RoundWithNext(previous, teams)) return previous;
  const int half = teams / 2;
  if (round != kOppositeRound || half < 2 || team == 2 * half) return std::nullopt;
  return team < half ? team + half : team - half;
}

// Who stands for the team in each attempt. The rank nearest to the other team is first even if it
// is not proven, since it may be on that team's switch. Then the islands and their hosts take
// turns.
std::vector<int> ChooseRunners(const TeamRecord& record, bool faces_next, bool is_neighbour) {
  std::vector<int> active = record.Active();
  if (faces_next) std::ranges::reverse(active);
  const std::set<int> proven = record.Proven();
  const std::map<int, int> islands = record.Islands();
  std::map<std::string, int> turns_of_host;
  std::map<int, int> turns_of_island;
  std::vector<std::tuple<int, int, size_t>> order;
  for (size_t i = 0; i < active.size(); ++i) {
    if (proven.contains(active[i]) || (i == 0 && (is_neighbour || proven.empty())))
      order.emplace_back(turns_of_host[record.hosts.at(active[i])]++,
                         turns_of_island[islands.at(active[i])]++, i);
  }
  std::ranges::sort(order);
  std::vector<int> runners;
  for (const auto& entry : order) runners.push_back(active[std::get<2>(entry)]);
  return runners;
}

// Both teams have the same attempts, and so agree on this.
bool IsSettled(const std::vector<TeamLink>& attempts) {
  if (attempts.empty()) return false;
  std::vector<Trial> failures;
  for (const TeamLink& link : attempts) {
    if (link.tests_path()) failures.push_back(link.trial);
  }
  const TeamLink& last = attempts.back();
  return !last.was_run() || last.is_good() || AreConclusive(failures) ||
         attempts.size() == kMostAttempts;
}

}  // namespace

int CountTeams(int ranks) {
  constexpr int kLargestTeam = 16;
  return (ranks - 1) / kLargestTeam + 1;
}

int TeamNumber(int rank, int ranks) {
  return static_cast<int>(int64_t{rank} * CountTeams(ranks) / ranks);
}

std::vector<int> TeamOf(int rank, int ranks) {
  const int teams = CountTeams(ranks);
  const auto start = [&](int64_t team) {
    return static_cast<int>((team * ranks + teams - 1) / teams);
  };
  const int team = TeamNumber(rank, ranks);
  std::vector<int> members(start(team + 1) - start(team));
  std::iota(members.begin(), members.end(), start(team));
  return members;
}

// Each error may cost a timeout, so it counts for two slow results.
bool AreConclusive(const std::vector<Trial>& trials) {
  const auto errors =
      std::ranges::count_if(trials, [](const Trial& one) { return one.outcome != kVerified; });
  return std::ssize(trials) + errors >= 3;
}

std::vector<Trial> TeamRecord::PlanRound() const { return RoundPlanner(*this).Plan(); }

std::vector<int> TeamRecord::Active() const {
  std::vector<int> active = members;
  std::erase_if(active, [&](int rank) { return silent.contains(rank); });
  return active;
}

bool TeamRecord::HasSeveralHosts() const {
  return std::ranges::any_of(members,
                             [&](int rank) { return hosts.at(rank) != hosts.at(members.front()); });
}

double TeamRecord::Reference() const {
  // A trial that has its host's adapter to itself is faster than those that share one.
  int sharing = 0;
  for (const Trial& trial : trials)
    sharing = std::max(sharing, trial.outcome == kVerified ? trial.sharing : 0);
  std::map<int, double> usual;
  double fastest = 0;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (trials[i].outcome != kVerified || trials[i].sharing < sharing) continue;
    fastest = std::max(fastest, trials[i].bytes_per_second);
    // Fewer pairs run in later rounds, which may make them faster.
    if (i >= opening_trials && !usual.empty()) continue;
    for (const int rank : {trials[i].first, trials[i].second}) {
      // Trials that share a host may miss each other in time, so a rank's slowest is the shared
      // rate.
      double& rate = usual.try_emplace(rank, trials[i].bytes_per_second).first->second;
      rate = sharing > 1 ? std::min(rate, trials[i].bytes_per_second)
                         : std::max(rate, trials[i].bytes_per_second);
    }
  }
  std::vector<double> rates;
  for (const auto& entry : usual) rates.push_back(entry.second);
  std::ranges::sort(rates, std::greater());
  // The upper quartile, which one lucky pair does not set, unless most of the team is slow.
  return rates.empty() ? 0 : std::max(rates[rates.size() / 4], 0.6 * fastest / sharing);
}

double TeamRecord::Floor() const { return 0.7 * Reference(); }

// A path is held to less than a node is, since nothing else confirms it.
double TeamRecord::PathFloor() const { return 0.8 * Floor(); }

std::set<int> TeamRecord::Proven() const {
  const double floor = Floor();
  std::set<int> proven;
  for (const Trial& trial : trials) {
    if (trial.Reaches(floor)) proven.insert({trial.first, trial.second});
  }
  // A host at the team's edge may share its switch with the next team alone.
  for (const TeamLink& link : links) {
    if (link.own.is_proven || !link.is_good() || !link.trial.Reaches(floor)) continue;
    for (const int rank : members) {
      if (hosts.at(rank) == link.own.host) proven.insert(rank);
    }
  }
  return proven;
}

std::optional<Trial> TeamRecord::Best(int rank) const {
  std::optional<Trial> best;
  const auto consider = [&](const Trial& trial) {
    if (trial.Has(rank) && trial.Reaches(best ? best->bytes_per_second : 0)) best = trial;
  };
  std::ranges::for_each(trials, consider);
  for (const TeamLink& link : links) {
    if (link.was_run() && !link.own.is_proven) consider(link.trial);
  }
  return best;
}

std::vector<Trial> TeamRecord::Evidence(int rank) const {
  const std::set<int> proven = Proven();
  std::vector<Trial> evidence = trials;
  std::erase_if(evidence, [&](const Trial& trial) {
    return !trial.Has(rank) || !proven.contains(trial.PartnerOf(rank));
  });
  return evidence;
}

std::map<int, int> TeamRecord::Islands() const {
  const double floor = PathFloor();
  DisjointSets<int> sets;
  for (const Trial& trial : trials) {
    if (trial.Reaches(floor)) sets.Join(trial.first, trial.second);
  }
  std::map<std::string, int> first_of_host;
  for (const int rank : members)
    sets.Join(rank, first_of_host.try_emplace(hosts.at(rank), rank).first->second);
  std::map<int, int> islands;
  for (const int rank : members) islands[rank] = sets.Find(rank);
  return islands;
}

std::vector<Trial> TeamRecord::TrialsOfPath(const Trial& pair) const {
  const auto hosts_of = [&](const Trial& trial) {
    return std::minmax(hosts.at(trial.first), hosts.at(trial.second));
  };
  std::vector<Trial> found = trials;
  std::erase_if(found, [&](const Trial& trial) { return hosts_of(trial) != hosts_of(pair); });
  return found;
}

std::vector<Trial> TeamRecord::BadPaths() const {
  const double floor = PathFloor();
  const auto is_good = [&](const Trial& trial) { return trial.Reaches(floor); };
  const std::set<int> proven = Proven();
  const std::map<int, int> islands = Islands();
  std::map<std::pair<int, int>, Trial> worst;
  for (const Trial& trial : trials) {
    if (is_good(trial) || !proven.contains(trial.first) || !proven.contains(trial.second)) continue;
    // Wrong data is never a passing disturbance.
    if (trial.outcome != kCorrupt && (islands.at(trial.first) != islands.at(trial.second) ||
                                      std::ranges::any_of(TrialsOfPath(trial), is_good)))
      continue;
    Trial& kept = worst.try_emplace({trial.first, trial.second}, trial).first->second;
    if (trial.outcome > kept.outcome) kept = trial;
  }
  std::vector<Trial> paths;
  for (const auto& entry : worst) paths.push_back(entry.second);
  return paths;
}

std::optional<LinkPlan> PlanLink(const TeamRecord& record, int team, int teams) {
  for (int round = 0; round <= kOppositeRound; ++round) {
    const std::optional<int> other = OtherTeam(round, team, teams);
    std::vector<TeamLink> attempts = record.links;
    std::erase_if(attempts, [&](const TeamLink& link) { return link.round != round; });
    if (!other || IsSettled(attempts)) continue;
    const std::vector<int> runners =
        ChooseRunners(record, round == RoundWithNext(team, teams), round != kOppositeRound);
    if (runners.empty()) continue;
    const int rank = runners[attempts.size() % runners.size()];
    return LinkPlan{round,
                    static_cast<int>(attempts.size()),
                    *other,
                    {.rank = rank,
                     .host = record.hosts.at(rank),
                     .devices = record.devices.at(rank),
                     .floor = record.HasSeveralHosts() ? record.PathFloor() : 0,
                     .island = record.IslandName(record.Islands().at(rank)),
                     .is_proven = record.Proven().contains(rank)}};
  }
  return std::nullopt;
}

}  // namespace xla_dev::check
