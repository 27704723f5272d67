#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

// Which ranks run together in each round, and what their results show. Every rank of a team works
// this out from the same results, so none has to lead.
namespace xla_dev::check {

// The consecutive ranks, at most 16, that `rank` is compared with. Since a rank reads only its
// team's files, its work does not grow with the cluster.
std::vector<int> TeamOf(int rank, int ranks);

// One all-reduce between two ranks.
struct Trial {
  enum class Outcome : uint8_t {
    kVerified,
    kFailed,
    kHung,
    kCorrupt
  };  // From the best to the worst.

  bool Has(int rank) const { return first == rank || second == rank; }
  int PartnerOf(int rank) const { return rank == first ? second : first; }

  int first = 0;
  int second = 0;
  Outcome outcome = Outcome::kVerified;
  double bytes_per_second = 0;  // Bus bandwidth.
  std::string error;
};

// What a team knows after some rounds.
struct TeamRecord {
  // Disjoint pairs; none once nothing is in doubt.
  std::vector<Trial> PlanRound() const;

  // The rate of the team's sound pairs, and the least that counts as fast.
  double Reference() const;
  double Floor() const;

  // Whether it has been in a fast and verified pair.
  bool IsProven(int rank) const;
  // Its fastest verified trial.
  std::optional<Trial> Best(int rank) const;
  // Its trials that a proven partner cannot be blamed for, if it is not proven itself.
  std::vector<Trial> Evidence(int rank) const;
  // The worst trial of each path that is bad though both its ends are proven.
  std::vector<Trial> BadPaths() const;

  std::map<int, std::string> hosts;  // Of the ranks that came.
  std::map<int, int> devices;
  std::vector<int> members;  // Those of them that have a device.
  std::set<int> silent;      // Members that stopped answering, and take no further part.
  int rounds = 0;
  std::vector<Trial> trials;
  size_t opening_trials = 0;  // Those of the rounds in which everybody ran.
};

}  // namespace xla_dev::check
