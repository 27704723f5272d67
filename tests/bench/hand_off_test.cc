#include "scenarios/bench/harness/hand_off.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace xla_dev::bench {
namespace {

using testing::ElementsAre;

// One case, whose time is ten times each hand-off's.
std::vector<CaseResult> GroupAt(const std::vector<double>& hand_offs) {
  CaseResult result{.name = "step"};
  for (const double hand_off : hand_offs)
    result.repetitions.push_back(
        {.iterations = 1, .real_ns = 10 * hand_off, .notes = {{kHandOffNote, {hand_off}}}});
  return {result};
}

TEST(CoreDistanceTest, LeavesOutAnotherDistanceAndSaysHowItDiffered) {
  const std::vector<double> hand_offs = {400, 400, 100, 100, 400, 100, 400, 400};
  CoreDistance distance(hand_offs);
  std::vector<CaseResult> group = GroupAt(hand_offs);
  distance.KeepTo(group);
  EXPECT_THAT(group[0].Times(), ElementsAre(1000, 1000, 1000));
  EXPECT_THAT(distance.Warning().value_or(""), testing::HasSubstr("step was then 4.00× as slow"));
}

TEST(CoreDistanceTest, DoesNotKeepToARareDistanceOrToTooFewRepetitions) {
  const std::vector<double> hand_offs = {400, 20, 400, 400, 400, 400, 400, 400};
  CoreDistance distance(hand_offs);
  std::vector<CaseResult> group = GroupAt(hand_offs);
  distance.KeepTo(group);
  EXPECT_DOUBLE_EQ(group[0].Time(), 4000);
  group = GroupAt({400, 20, 400, 20});
  distance.KeepTo(group);
  EXPECT_EQ(group[0].repetitions.size(), 4);
}

}  // namespace
}  // namespace xla_dev::bench
