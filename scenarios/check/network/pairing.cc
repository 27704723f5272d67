#include "scenarios/check/network/pairing.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace xla_dev::check {
namespace {

using enum Trial::Outcome;

constexpr int kMostRounds = 7;
// One slow result may be a passing disturbance.
constexpr int kTrialsToBlame = 3;

// In a small team, two rounds could put a bad node in every pair.
int OpeningRounds(size_t members) { return members >= 3 && members <= 6 ? 3 : 2; }

// A round of a round-robin tournament. The first pairs the two halves of the team.
std::vector<Trial> TournamentRound(std::vector<int> ranks, int round) {
  constexpr int kNobody = -1;
  if (ranks.size() % 2 == 1) ranks.insert(ranks.begin(), kNobody);
  std::rotate(ranks.begin() + 1, ranks.begin() + 1 + round % (std::ssize(ranks) - 1), ranks.end());
  std::vector<Trial> pairs;
  for (size_t i = 0; i < ranks.size() / 2; ++i) {
    const auto [first, second] = std::minmax(ranks[i], ranks[ranks.size() - 1 - i]);
    if (first != kNobody) pairs.push_back({first, second});
  }
  return pairs;
}

std::vector<Trial> Between(const std::vector<Trial>& trials, int one, int other) {
  std::vector<Trial> found = trials;
  std::erase_if(found, [&](const Trial& trial) { return !trial.Has(one) || !trial.Has(other); });
  return found;
}

// A path is held to less than a node is, since nothing else confirms it.
bool IsBadForPath(const Trial& trial, double floor) {
  return trial.outcome != kVerified || trial.bytes_per_second < 0.8 * floor;
}

// Each error may cost a timeout, so it counts for two slow results.
int Weight(const std::vector<Trial>& trials) {
  return static_cast<int>(std::ssize(trials) + std::ranges::count_if(trials, [](const Trial& one) {
                            return one.outcome != kVerified;
                          }));
}

}  // namespace

std::vector<int> TeamOf(int rank, int ranks) {
  constexpr int64_t kLargestTeam = 16;
  const int64_t teams = (ranks + kLargestTeam - 1) / kLargestTeam;
  const auto start = [&](int64_t team) {
    return static_cast<int>((team * ranks + teams - 1) / teams);
  };
  const int64_t team = rank * teams / ranks;
  std::vector<int> members(start(team + 1) - start(team));
  std::iota(members.begin(), members.end(), start(team));
  return members;
}

double TeamRecord::Reference() const {
  std::map<int, double> best;
  double fastest = 0;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (trials[i].outcome == kVerified) fastest = std::max(fastest, trials[i].bytes_per_second);
    // Fewer pairs run in later rounds, which may make them faster.
    if (trials[i].outcome != kVerified || (i >= opening_trials && !best.empty())) continue;
    for (const int rank : {trials[i].first, trials[i].second})
      best[rank] = std::max(best[rank], trials[i].bytes_per_second);
  }
  std::vector<double> rates;
  for (const auto& entry : best) rates.push_back(entry.second);
  std::ranges::sort(rates, std::greater());
  // The upper quartile, which one lucky pair does not set, unless most of the team is slow.
  return rates.empty() ? 0 : std::max(rates[rates.size() / 4], 0.6 * fastest);
}

double TeamRecord::Floor() const { return 0.7 * Reference(); }

std::optional<Trial> TeamRecord::Best(int rank) const {
  std::optional<Trial> best;
  for (const Trial& trial : trials) {
    if (trial.Has(rank) && trial.outcome == kVerified &&
        (!best || trial.bytes_per_second > best->bytes_per_second))
      best = trial;
  }
  return best;
}

bool TeamRecord::IsProven(int rank) const {
  const std::optional<Trial> best = Best(rank);
  return best && best->bytes_per_second >= Floor();
}

std::vector<Trial> TeamRecord::Evidence(int rank) const {
  std::vector<Trial> evidence = trials;
  std::erase_if(evidence, [&](const Trial& trial) {
    return !trial.Has(rank) || !IsProven(trial.PartnerOf(rank));
  });
  return evidence;
}

std::vector<Trial> TeamRecord::BadPaths() const {
  const double floor = Floor();
  std::map<std::pair<int, int>, Trial> worst;
  for (const Trial& trial : trials) {
    if (!IsBadForPath(trial, floor) || !IsProven(trial.first) || !IsProven(trial.second)) continue;
    // Wrong data is never a passing disturbance.
    const bool always =
        std::ranges::all_of(Between(trials, trial.first, trial.second),
                            [&](const Trial& one) { return IsBadForPath(one, floor); });
    if (!always && trial.outcome != kCorrupt) continue;
    Trial& kept = worst.try_emplace({trial.first, trial.second}, trial).first->second;
    if (trial.outcome > kept.outcome) kept = trial;
  }
  std::vector<Trial> paths;
  for (const auto& entry : worst) paths.push_back(entry.second);
  return paths;
}

std::vector<Trial> TeamRecord::PlanRound() const {
  std::vector<int> free = members;
  std::erase_if(free, [&](int rank) { return silent.contains(rank); });
  if (free.size() < 2 || rounds == kMostRounds) return {};
  const bool has_proven = std::ranges::any_of(free, [&](int rank) { return IsProven(rank); });
  if (rounds < OpeningRounds(members.size()) || (!has_proven && rounds < std::ssize(free) - 1))
    return TournamentRound(free, rounds);

  std::vector<Trial> pairs;
  const auto add = [&](int one, int other) {
    if (std::ranges::count(free, one) == 0 || std::ranges::count(free, other) == 0) return;
    std::erase_if(free, [&](int rank) { return rank == one || rank == other; });
    pairs.push_back({std::min(one, other), std::max(one, other)});
  };
  // The suspects that least is known of choose first.
  std::vector<int> suspects = free;
  std::erase_if(suspects, [&](int rank) {
    return IsProven(rank) || Weight(Evidence(rank)) >= kTrialsToBlame;
  });
  std::ranges::stable_sort(suspects, {}, [&](int rank) { return Weight(Evidence(rank)); });
  for (const int suspect : suspects) {
    std::vector<int> partners = free;
    std::erase_if(partners, [&](int rank) { return !IsProven(rank); });
    if (!partners.empty())
      add(suspect, std::ranges::min(partners, {}, [&](int rank) {
            return Between(trials, suspect, rank).size();
          }));
  }
  for (const Trial& path : BadPaths()) {
    if (path.outcome != kCorrupt &&
        Weight(Between(trials, path.first, path.second)) < kTrialsToBlame)
      add(path.first, path.second);
  }
  return pairs;
}

}  // namespace xla_dev::check
