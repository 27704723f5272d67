#pragma once

#include <cstdlib>

#include <gtest/gtest.h>

namespace xla_dev {

// A driver keeps its state for the life of a process, so each of these tests needs its own. Expects
// `body` to pass or, given a `breach`, to have the fake driver abort with that message.
template <typename Body>
void WithFakeCuda(const char* settings, const Body& body, const char* breach = nullptr) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("FAKE_CUDA", settings, /*overwrite=*/1);
  const auto run = [&] {
    body();
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::_Exit(result.Failed() ? 1 : 0);
  };
  if (breach != nullptr) {
    EXPECT_DEATH(run(), breach);
  } else {
    EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
  }
}

}  // namespace xla_dev
