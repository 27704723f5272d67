// The GoogleTest program that test_skips.py runs.

#include <cstdlib>

#include <gtest/gtest.h>

TEST(SkippingTest, SkipsForTheGivenReason) {
  const char* const reason = std::getenv("REASON");
  ASSERT_NE(reason, nullptr);
  GTEST_SKIP() << reason;
}
