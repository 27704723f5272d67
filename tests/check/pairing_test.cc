// Simulated clusters on made-up links. Most tests step through the teams' plans in one thread. The
// last ones give each rank a thread, which goes through the real rounds.

#include <mutex>
#include <random>
#include <thread>

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "reports/check/fleet/fleet_report.h"
#include "scenarios/check/network/check_network.h"

namespace xla_dev::check {
namespace {

using enum Trial::Outcome;
enum class Defect : uint8_t { kSlow, kCorrupt, kUnreachable, kAbsent };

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
  void Pause() override { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }

  int writes = 0;
  std::set<std::string> read;

 private:
  KeyValueStore& shared_;
};

// What the reports of all ranks say, by host.
struct Named {
  bool operator==(const Named&) const = default;

  std::set<int> nodes;
  std::set<int> on_bad_path;
  std::set<int> behind_bad_uplink;
};

struct Cluster {
  int HostOf(int rank) const { return rank / ranks_per_host; }
  bool IsAbsent(int rank) const {
    return defects.contains(HostOf(rank)) && defects.at(HostOf(rank)) == Defect::kAbsent;
  }

  Trial Run(Trial pair) const {
    const int one = HostOf(pair.first);
    const int other = HostOf(pair.second);
    std::mt19937 random(pair.first * 100'003U + pair.second);
    pair.bytes_per_second =
        (one == other ? 1e11 : 1e10) * std::lognormal_distribution(0.0, 0.05)(random);
    if (slow_paths.contains({one, other})) pair.bytes_per_second /= 4;
    for (const int host : {one, other}) {
      if (one / switch_size != other / switch_size && bad_uplinks.contains(host / switch_size)) {
        pair.bytes_per_second = 2e9;
        pair.outcome = std::max(pair.outcome, bad_uplinks.at(host / switch_size));
      }
      if (!defects.contains(host)) continue;
      if (defects.at(host) == Defect::kSlow)
        pair.bytes_per_second = std::min(pair.bytes_per_second, 4e9);
      if (defects.at(host) == Defect::kCorrupt) pair.outcome = kCorrupt;
      if (defects.at(host) == Defect::kUnreachable) pair.outcome = std::max(pair.outcome, kHung);
    }
    if (!early_ranks.contains(pair.first)) pair.bytes_per_second /= pair.sharing;
    return pair;
  }

  TeamRecord RunWithinTeam(int first) const {
    TeamRecord record{.session = std::to_string(first)};
    for (const int rank : TeamOf(first, ranks)) {
      if (IsAbsent(rank)) continue;
      record.hosts[rank] = std::to_string(HostOf(rank));
      record.devices[rank] = 1;
      record.members.push_back(rank);
    }
    for (std::vector<Trial> pairs; !(pairs = record.PlanRound()).empty(); ++record.rounds) {
      for (const Trial& pair : pairs) record.trials.push_back(Run(pair));
      if (pairs.size() >= record.members.size() / 2) record.opening_trials = record.trials.size();
    }
    return record;
  }

  // Gives whether two teams were ready for each other.
  bool RunBetweenTeams(std::vector<TeamRecord>& teams) const {
    bool has_run = false;
    const auto plan_of = [&](int team) { return PlanLink(teams[team], team, CountTeams(ranks)); };
    for (int team = 0; team < CountTeams(ranks); ++team) {
      std::optional<LinkPlan> own = plan_of(team);
      std::optional<LinkPlan> other = own ? plan_of(own->other_team) : std::nullopt;
      if (!own || !other || other->round != own->round) continue;
      EXPECT_EQ(std::pair(other->other_team, other->attempt), std::pair(team, own->attempt));
      own->own.nonce = other->own.nonce = "any";
      const Trial trial =
          Run({std::min(own->own.rank, other->own.rank), std::max(own->own.rank, other->own.rank)});
      teams[team].links.push_back({own->round, own->own, other->own, trial});
      teams[own->other_team].links.push_back({own->round, other->own, own->own, trial});
      has_run = true;
    }
    return has_run;
  }

  Named Simulate() {
    std::vector<TeamRecord> teams;
    for (int first = 0; first < ranks; first = TeamOf(first, ranks).back() + 1)
      teams.push_back(RunWithinTeam(first));
    while (RunBetweenTeams(teams)) {
    }
    return Judge([&](int rank) -> const TeamRecord& { return teams[TeamNumber(rank, ranks)]; });
  }

  Named RunInThreads(collectives::KeyValueStore& shared, Nanos timeout = 600 * kSecond) {
    std::vector<TeamRecord> records(ranks);
    std::mutex mutex;
    std::vector<std::jthread> threads;
    for (int rank = 0; rank < ranks; ++rank) {
      if (IsAbsent(rank)) continue;
      threads.emplace_back([&, rank] {
        CountingStore store(shared);
        const TeamOptions options{{.number = rank, .count = ranks},
                                  {.host = std::to_string(HostOf(rank)), .devices = 1},
                                  timeout,
                                  timeout};
        records[rank] =
            RunTeamRounds(store, options, [&](const Trial& pair, const std::string&, int) {
              return Run(pair);
            }).value();
        const std::lock_guard lock(mutex);
        writes = std::max(writes, store.writes);
        reads = std::max(reads, static_cast<int>(store.read.size()));
      });
    }
    threads.clear();
    return Judge([&](int rank) -> const TeamRecord& { return records[rank]; });
  }

  Named Judge(absl::FunctionRef<const TeamRecord&(int rank)> record_of) {
    Named named;
    NodeReports read;
    for (int rank = 0; rank < ranks; ++rank) {
      if (IsAbsent(rank)) continue;
      const TeamRecord& record = record_of(rank);
      CheckReport report;
      JudgeNetwork(record, rank, ranks, {}, report);
      if (report.checks[0].status != CheckStatus::kPass) named.nodes.insert(HostOf(rank));
      if (report.checks[1].Fails(/*strict=*/true)) named.on_bad_path.insert(HostOf(rank));
      if (report.verdict() == Verdict::kPass) passed.insert(HostOf(rank));
      for (const int member : TeamOf(rank, ranks)) {
        if (!record.hosts.contains(member)) named.nodes.insert(HostOf(member));
      }
      rounds = std::max(rounds, record.rounds + static_cast<int>(record.links.size()));
      read.reports.push_back({.host = record.hosts.at(rank),
                              .island = FactText(report.context.settings, "island"),
                              .paths = report.paths});
    }
    FleetReport fleet;
    AddBadUplinks(read, fleet);
    for (const FleetFinding& finding : fleet.findings)
      named.behind_bad_uplink.insert(std::stoi(finding.host));
    return named;
  }

  Named Planted() const {
    Named planted;
    for (int host = 0; host < HostOf(ranks); ++host) {
      if (defects.contains(host)) {
        planted.nodes.insert(host);
      } else if (bad_uplinks.contains(host / switch_size)) {
        planted.behind_bad_uplink.insert(host);
      }
    }
    return planted;
  }

  void PlantOnePercentAndAnUplink(std::mt19937& random) {
    bad_uplinks[static_cast<int>(random() % (ranks / switch_size))] =
        random() % 2 == 0 ? kHung : kVerified;
    while (std::ssize(defects) < ranks / 100)
      defects.emplace(random() % ranks, static_cast<Defect>(random() % 3));
  }

  int ranks;
  std::map<int, Defect> defects;  // By host.
  std::set<std::pair<int, int>> slow_paths;
  int switch_size = 16;
  std::map<int, Trial::Outcome> bad_uplinks;  // By switch. A verified one is slow.
  int ranks_per_host = 1;
  std::set<int>
      early_ranks;  // The trials that these lead are over before their hosts' others begin.

  std::set<int> passed;  // Hosts with a rank that exits with 0.
  int rounds = 0;        // These three are the most of any rank.
  int writes = 0;
  int reads = 0;
};

void PrintTo(const Named& named, std::ostream* out) {
  *out << fmt::format("nodes {}, paths {}, uplinks {}", fmt::join(named.nodes, " "),
                      fmt::join(named.on_bad_path, " "), fmt::join(named.behind_bad_uplink, " "));
}

TEST(PairingTest, NamesOnePercentOfBadNodesAndABadUplinkInRoundsThatDoNotGrow) {
  for (const int ranks : {1024, 16'384}) {
    for (const int switch_size : {8, 16, 20, 32}) {
      std::mt19937 random(ranks + switch_size);
      Cluster cluster{.ranks = ranks,
                      .defects = {{static_cast<int>(random() % ranks), Defect::kAbsent}},
                      .switch_size = switch_size};
      cluster.PlantOnePercentAndAnUplink(random);
      EXPECT_EQ(cluster.Simulate(), cluster.Planted());
      EXPECT_LE(cluster.rounds, 10);
      std::printf("%d nodes on switches of %d: at most %d rounds\n", ranks, switch_size,
                  cluster.rounds);
    }
  }
}

TEST(PairingTest, NamesTheHostsBehindAnyOneUplinkAndLetsNoneOfThemPass) {
  for (const int ranks : {16, 24, 48, 100}) {
    for (int switch_size = 3; 3 * switch_size <= ranks; ++switch_size) {
      for (int bad = 0; (bad + 1) * switch_size <= ranks - 2; ++bad) {
        SCOPED_TRACE(fmt::format("{} ranks, switch {} of those with {}", ranks, bad, switch_size));
        Cluster cluster{.ranks = ranks,
                        .switch_size = switch_size,
                        .bad_uplinks = {{bad, bad % 2 == 0 ? kHung : kVerified}}};
        EXPECT_EQ(cluster.Simulate(), cluster.Planted());
        for (const int host : cluster.Planted().behind_bad_uplink)
          EXPECT_FALSE(cluster.passed.contains(host));
      }
    }
  }
}

TEST(PairingTest, TwoBadUplinksCutNoSoundTeamOff) {
  Cluster cluster{.ranks = 256, .bad_uplinks = {{2, kHung}, {9, kHung}}};
  EXPECT_EQ(cluster.Simulate(), cluster.Planted());
}

TEST(PairingTest, NamesBothHalvesOfASplitNetwork) {
  for (const int ranks : {8, 18, 64}) {
    Cluster cluster{
        .ranks = ranks, .switch_size = ranks / 2, .bad_uplinks = {{0, kHung}, {1, kHung}}};
    EXPECT_EQ(cluster.Simulate(), cluster.Planted());
  }
}

TEST(PairingTest, NamesAnyOneOrTwoBadNodesOfASmallRack) {
  for (int ranks = 3; ranks <= 18; ++ranks) {
    for (int one = 0; one < ranks; ++one) {
      for (int other = one; other < (ranks == 3 ? one + 1 : ranks); ++other) {
        Cluster cluster{ranks,
                        {{one, Defect::kSlow}, {other, static_cast<Defect>((one + other) % 3)}}};
        EXPECT_EQ(cluster.Simulate(), cluster.Planted()) << ranks << " ranks";
      }
    }
  }
}

TEST(PairingTest, SeveralRanksOnAHostAreHeldToWhatTheyReachWithOtherHosts) {
  for (const int each : {2, 4, 8, 16}) {
    for (const int hosts : {2, 3, 4, 9}) {
      Cluster cluster{.ranks = each * hosts, .ranks_per_host = each};
      EXPECT_EQ(cluster.Simulate(), Named()) << hosts << " hosts of " << each;
    }
  }
  Cluster cluster{.ranks = 16, .defects = {{5, Defect::kSlow}}, .ranks_per_host = 2};
  EXPECT_EQ(cluster.Simulate(), cluster.Planted());
}

TEST(PairingTest, ATrialThatHadASharedLinkToItselfSetsNoStandard) {
  for (int early = 0; early < 8; ++early) {
    Cluster cluster{.ranks = 8, .ranks_per_host = 2, .early_ranks = {early}};
    EXPECT_EQ(cluster.Simulate(), Named()) << early;
  }
}

TEST(PairingTest, TellsABadPathFromABadNodeAndFromAnUplink) {
  EXPECT_EQ((Cluster{8, {{1, Defect::kSlow}}, {{3, 4}}}.Simulate()), (Named{{1}, {3, 4}}));
  EXPECT_EQ((Cluster{8, {}, {{1, 2}, {5, 6}}}.Simulate()), (Named{{}, {1, 2, 5, 6}}));
}

TEST(PairingTest, RanksInThreadsFindTheSameWithWorkThatDoesNotGrow) {
  collectives::MemoryStore store;  // What the first launch leaves must not count in the second.
  for (const int ranks : {128, 1024}) {
    std::mt19937 random(ranks);
    Cluster cluster{ranks};
    cluster.PlantOnePercentAndAnUplink(random);
    EXPECT_EQ(cluster.RunInThreads(store), cluster.Planted());
    EXPECT_LE(cluster.writes, 40);
    EXPECT_LE(cluster.reads, 16 + 5 * 17 + 1);
    std::printf("%d nodes: for one rank at most %d writes and %d files read\n", ranks,
                cluster.writes, cluster.reads);
  }
}

TEST(PairingTest, ATeamThatIsAbsentHoldsTheOthersUpOnlyForAWhile) {
  collectives::MemoryStore store;
  Cluster cluster{18};
  for (int host = 9; host < 18; ++host) cluster.defects[host] = Defect::kAbsent;
  EXPECT_EQ(cluster.RunInThreads(store, kSecond), Named());
  EXPECT_TRUE(cluster.passed.empty());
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
