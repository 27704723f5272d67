#include "scenarios/bench/harness/group_runner.h"

#include "tests/support/device_test.h"

namespace xla_dev::bench {
namespace {

struct Log {
  static absl::StatusOr<std::unique_ptr<Log>> Create(RuntimeTestbed& /*group*/) {
    return std::make_unique<Log>();
  }

  std::string turns;
  std::set<uint64_t> seeds;
};

// Claims that each operation took as many microseconds as its letter's place in the alphabet. The
// letter x finds wrong data, and z measures nothing.
class Scripted final : public Workload {
 public:
  Scripted(Log& log, char letter) : log_(log), letter_(letter) {}

  absl::Status TakeTurn(Turn& turn) override {
    log_.turns += letter_;
    log_.seeds.insert(turn.seed());
    if (letter_ == 'x') return DataLoss("wrong");
    if (letter_ == 'z') return absl::OkStatus();
    return turn.Measure([&](std::vector<double>& laps) {
      const Nanos each = (letter_ - 'a' + 1) * kMicrosecond;
      laps.assign(std::min<int64_t>(turn.count(), 100), static_cast<double>(each));
      return Turn::Span{each * turn.count(), turn.count()};
    });
  }

 private:
  Log& log_;
  char letter_;
};

class GroupRunnerTest : public DeviceTest {
 protected:
  absl::Status Run(const std::string& letters, const TimingOptions& timing) {
    const Scenario scenario{
        .set_up = [](RuntimeTestbed& group,
                     const Params& params) -> absl::StatusOr<std::unique_ptr<Workload>> {
          return std::make_unique<Scripted>(*Must(group.Shared(Log::Create, group)),
                                            params.word("letter")[0]);
        }};
    std::vector<Params> cases;
    for (const char letter : letters) cases.push_back({{Word("letter", {letter})}});
    RuntimeTestbed group(backend(), nullptr);
    absl::Status status =
        GroupRunner(group, timing, watchdog_).Run(scenario, cases, [&](const Reply& reply) {
          replies_.push_back(reply);
          return absl::OkStatus();
        });
    log_ = *Must(group.Shared(Log::Create, group));
    return status;
  }

  Watchdog watchdog_ = Must(Watchdog::Create());
  std::vector<Reply> replies_;
  Log log_;
};

TEST_F(GroupRunnerTest, CasesWarmUpAndThenTakeTurnsInChangingOrderWithFreshSeeds) {
  ASSERT_OK(Run("abc", {.repetitions = 40, .iterations = 5, .timeout = 600 * kSecond}));
  ASSERT_EQ(replies_.size(), 40U);
  const std::string warm_up = log_.turns.substr(0, log_.turns.size() - 120);
  EXPECT_THAT(warm_up, testing::MatchesRegex("a+b+c+"));
  std::set<std::string> orders;
  for (size_t at = warm_up.size(); at < log_.turns.size(); at += 3) {
    orders.insert(log_.turns.substr(at, 3));
    EXPECT_TRUE(std::ranges::is_permutation(log_.turns.substr(at, 3), std::string("abc")));
  }
  EXPECT_GT(orders.size(), 2U);
  EXPECT_EQ(log_.seeds.size(), log_.turns.size());
}

TEST_F(GroupRunnerTest, AFixedCountIsExact) {
  ASSERT_OK(Run("ab", {.repetitions = 1, .iterations = 20, .timeout = 600 * kSecond}));
  const Repetition& second = replies_.at(0).repetitions.at(1);
  EXPECT_EQ(second.iterations, 20);
  EXPECT_EQ(second.real_ns, 40'000);
  EXPECT_THAT(second.turn_ns, testing::ElementsAre(2000));
}

TEST_F(GroupRunnerTest, AnErrorBelongsToItsCase) {
  EXPECT_ERROR(Run("axb", {.timeout = 600 * kSecond}), kDataLoss);
  EXPECT_EQ(watchdog_.active_case(), 1U);
  EXPECT_ERROR(Run("abz", {.timeout = 600 * kSecond}), kInternal, "measured nothing");
  EXPECT_EQ(watchdog_.active_case(), 2U);
  EXPECT_ERROR(Run("a", {.timeout = 1}), kDeadlineExceeded);
  EXPECT_TRUE(replies_.empty());
}

}  // namespace
}  // namespace xla_dev::bench
