#include <tuple>

#include "scenarios/check/network/pairing.h"

namespace xla_dev::check {
namespace {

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
