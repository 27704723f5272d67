// Simulated clusters: each rank is a thread that goes through the real rounds, on made-up links.

#include <mutex>
#include <random>
#include <thread>

#include <gtest/gtest.h>

#include "scenarios/check/network/judge_network.h"
#include "scenarios/check/network/team_rounds.h"

namespace xla_dev::check {
namespace {

using enum Trial::Outcome;
enum class Fault : uint8_t { kSlow, kCorrupt, kUnreachable, kAbsent };

// One rank's view of the store. A look at a key that is not there yet counts once.
class CountingStore final : public collectives::KeyValueStore {
 public:
  explicit CountingStore(KeyValueStore& shared) : shared_(shared) {}

  absl::Status Set(const std::string& key, const std::string& value) override {
    ++writes;
    return shared_.Set(key, value);
  }
  absl::StatusOr<bool> SetIfAbsent(const std::string& key, const std::string& value) override {
    ++writes;
    return shared_.SetIfAbsent(key, value);
  }
  std::optional<std::string> TryGet(const std::string& key) override {
    read.insert(key);
    return shared_.TryGet(key);
  }
  void Pause() override { shared_.Pause(); }

  int writes = 0;
  std::set<std::string> read;

 private:
  KeyValueStore& shared_;
};

struct Cluster {
  Trial Run(Trial pair, const std::string& key) const {
    std::mt19937 random(std::hash<std::string>()(key.substr(key.find('/'))));
    pair.bytes_per_second = 1e10 * std::lognormal_distribution(0.0, 0.05)(random);
    if (slow_paths.contains({pair.first, pair.second})) pair.bytes_per_second /= 4;
    for (const int rank : {pair.first, pair.second}) {
      if (!faults.contains(rank)) continue;
      if (faults.at(rank) == Fault::kSlow) pair.bytes_per_second = 4e9;
      if (faults.at(rank) == Fault::kCorrupt) pair.outcome = kCorrupt;
      if (faults.at(rank) == Fault::kUnreachable) pair.outcome = std::max(pair.outcome, kHung);
    }
    return pair;
  }

  void CheckRank(collectives::KeyValueStore& shared, int rank, bool lacks_one) {
    CountingStore store(shared);
    const TeamOptions options{{.number = rank, .count = ranks},
                              {.host = std::to_string(rank), .devices = 1},
                              (lacks_one ? 2 : 600) * kSecond,
                              600 * kSecond};
    const absl::StatusOr<TeamRecord> record = RunTeamRounds(
        store, options,
        [&](const Trial& pair, const std::string& key, int) { return Run(pair, key); });
    ASSERT_TRUE(record.ok()) << record.status();
    const std::vector<CheckResult> results = JudgeNetwork(*record, rank, {});
    const std::lock_guard lock(mutex);
    if (results[0].status != CheckStatus::kPass) named.insert(rank);
    if (results[1].status == CheckStatus::kFail) on_bad_path.insert(rank);
    for (const int member : TeamOf(rank, ranks)) {
      if (!record->hosts.contains(member)) named.insert(member);
    }
    rounds = std::max(rounds, record->rounds);
    writes = std::max(writes, store.writes);
    reads = std::max(reads, static_cast<int>(store.read.size()));
  }

  // Teams have nothing to do with each other, so they may run in turn.
  void Check() {
    for (int first = 0; first < ranks; first = TeamOf(first, ranks).back() + 1) {
      collectives::MemoryStore store;
      std::vector<int> present = TeamOf(first, ranks);
      const bool lacks_one = std::erase_if(present, [&](int rank) {
                               return faults.contains(rank) && faults.at(rank) == Fault::kAbsent;
                             }) > 0;
      std::vector<std::jthread> threads;
      for (const int rank : present)
        threads.emplace_back([&, rank] { CheckRank(store, rank, lacks_one); });
    }
  }

  std::set<int> Faulty() const {
    std::set<int> faulty;
    for (const auto& entry : faults) faulty.insert(entry.first);
    return faulty;
  }

  int ranks;
  std::map<int, Fault> faults;
  std::set<std::pair<int, int>> slow_paths;

  std::mutex mutex;
  std::set<int> named;
  std::set<int> on_bad_path;
  int rounds = 0;  // These three are the most of any rank.
  int writes = 0;
  int reads = 0;
};

TEST(PairingTest, NamesOnePercentOfBadNodesWithWorkThatDoesNotGrow) {
  for (const int ranks : {1024, 16'384}) {
    std::mt19937 random(ranks);
    Cluster cluster{ranks, {{static_cast<int>(random() % ranks), Fault::kAbsent}}};
    while (std::ssize(cluster.faults) < ranks / 100)
      cluster.faults.emplace(random() % ranks, static_cast<Fault>(random() % 3));
    cluster.Check();
    EXPECT_EQ(cluster.named, cluster.Faulty());
    EXPECT_TRUE(cluster.on_bad_path.empty());
    EXPECT_LE(cluster.rounds, 5);
    EXPECT_LE(cluster.writes, 30);
    EXPECT_LE(cluster.reads, 16 + 5 * 17 + 1);
    std::printf(
        "%d nodes, %zu bad: at most %d rounds, and for one rank %d writes and %d files read\n",
        ranks, cluster.faults.size(), cluster.rounds, cluster.writes, cluster.reads);
  }
}

TEST(PairingTest, NamesAnyOneOrTwoBadNodesOfASmallRack) {
  for (int ranks = 3; ranks <= 9; ++ranks) {
    for (int one = 0; one < ranks; ++one) {
      for (int other = one; other < (ranks == 3 ? one + 1 : ranks); ++other) {
        Cluster cluster{ranks,
                        {{one, Fault::kSlow}, {other, static_cast<Fault>((one + other) % 3)}}};
        cluster.Check();
        EXPECT_EQ(cluster.named, cluster.Faulty())
            << ranks << " ranks, " << one << " and " << other;
        EXPECT_TRUE(cluster.on_bad_path.empty());
      }
    }
  }
}

TEST(PairingTest, TellsABadPathFromABadNode) {
  Cluster cluster{8, {{1, Fault::kSlow}}, {{3, 4}}};
  cluster.Check();
  EXPECT_EQ(cluster.named, std::set{1});
  EXPECT_EQ(cluster.on_bad_path, (std::set{3, 4}));
}

TEST(PairingTest, TeamsCoverEveryRankOnceAndAreNeverTiny) {
  for (const int ranks : {2, 16, 17, 33, 1000}) {
    for (int rank = 0; rank < ranks; ++rank) {
      const std::vector<int> team = TeamOf(rank, ranks);
      ASSERT_EQ(std::ranges::count(team, rank), 1);
      ASSERT_EQ(team, TeamOf(team.front(), ranks));
      ASSERT_TRUE(std::ssize(team) >= std::min(ranks, 8) && team.size() <= 16);
    }
  }
}

}  // namespace
}  // namespace xla_dev::check
