#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

// Which ranks run together in each round, and what their results show. Every rank of a team works
// this out from the same results, so none has to lead.
namespace xla_dev::check {

// A team is at most 16 consecutive ranks, which are compared with each other. A rank reads only the
// files of its own team and of three others, so its work does not grow with the cluster.
int CountTeams(int ranks);
int TeamNumber(int rank, int ranks);
std::vector<int> TeamOf(int rank, int ranks);

// One all-reduce between two ranks.
struct Trial {
  // From the best to the worst.
  enum class Outcome : uint8_t { kVerified, kFailed, kHung, kCorrupt };

  bool Has(int rank) const { return first == rank || second == rank; }
  int PartnerOf(int rank) const { return rank == first ? second : first; }
  bool Reaches(double floor) const {
    return outcome == Outcome::kVerified && bytes_per_second >= floor;
  }

  int first = 0;
  int second = 0;
  Outcome outcome = Outcome::kVerified;
  double bytes_per_second = 0;  // Bus bandwidth.
  std::string error;
  bool is_installation = false;  // The error is one of the library's set-up.
  int sharing = 1;               // How many trials ran at once on the busier of the two hosts.
};

// Whether bad `trials` are too many to be a passing disturbance.
bool AreConclusive(const std::vector<Trial>& trials);

// The rank that stands for its team in a trial with another team.
struct LinkEnd {
  std::string nonce;  // Unique to this trial. Empty if the other team did not answer.
  std::string seen;   // The other end's nonce.
  int rank = 0;
  std::string host;
  int devices = 0;
  double floor = 0;  // The least rate that the rank's team accepts of a path.
  std::string island;
  bool is_proven = false;
};

// A trial between two teams.
struct TeamLink {
  bool was_run() const { return !other.nonce.empty(); }
  double floor() const { return std::min(own.floor, other.floor); }
  bool is_good() const { return was_run() && trial.Reaches(floor()); }
  // Whether a bad result is the path's, since both ends have done well with others.
  bool tests_path() const { return was_run() && own.is_proven && other.is_proven; }

  int round = 0;
  LinkEnd own;
  LinkEnd other;
  Trial trial;
};

// What a team knows after some rounds.
struct TeamRecord {
  // The disjoint pairs of the next round. Empty once nothing is in doubt.
  std::vector<Trial> PlanRound() const;

  // The members that still take part.
  std::vector<int> Active() const;
  bool HasSeveralHosts() const;

  // The rate of the team's sound pairs, and the least that a node and a path must reach.
  double Reference() const;
  double Floor() const;
  double PathFloor() const;

  // The ranks that have been in a fast and verified pair.
  std::set<int> Proven() const;
  // A rank's fastest verified trial.
  std::optional<Trial> Best(int rank) const;
  // A rank's trials with proven partners, who cannot be blamed for them.
  std::vector<Trial> Evidence(int rank) const;

  // An island is a set of members that fast trials join. Maps a member to its island's lowest rank.
  std::map<int, int> Islands() const;
  // A name for an island that no other team or launch has.
  std::string IslandName(int lowest) const { return session + "/" + std::to_string(lowest); }

  // All trials between the two hosts of `pair`.
  std::vector<Trial> TrialsOfPath(const Trial& pair) const;
  // The worst trial of each path that is bad, though its ends are proven and on one island.
  std::vector<Trial> BadPaths() const;

  std::string session;
  std::map<int, std::string> hosts;  // The host of each rank that came.
  std::map<int, int> devices;
  std::vector<int> members;  // The ranks that came, and have a device.
  std::set<int> silent;      // Members that stopped answering, and take no further part.
  int rounds = 0;
  std::vector<Trial> trials;
  size_t opening_trials = 0;  // How many trials belong to the rounds in which all ranks ran.
  std::vector<TeamLink> links;
};

// The trials between teams, which follow those within each. They join the teams in a ring, and each
// team to the one opposite, so that two breaks in the ring cut no sound team off.

// One team's side of its next such trial. The other team comes to the same round and attempt.
struct LinkPlan {
  int round = 0;
  int attempt = 0;
  int other_team = 0;
  LinkEnd own;
};

// Returns nothing once all such trials have run. `team` is the number of the team that has
// `record`.
std::optional<LinkPlan> PlanLink(const TeamRecord& record, int team, int teams);

}  // namespace xla_dev::check
