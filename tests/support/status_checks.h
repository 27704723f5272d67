#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "xla_dev/base/status.h"

namespace xla_dev {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `status` has the code, and `text` in its message.
inline testing::AssertionResult HasCode(const absl::Status& status, absl::StatusCode code,
                                        const std::string& text = "") {
  if (status.code() == code && Message(status).find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status.ToString();
}

// For set-up that cannot go on without its value.
template <typename T>
T Must(absl::StatusOr<T> result) {
  return std::move(result).value();
}

}  // namespace xla_dev

#define ASSERT_OK(result) ASSERT_TRUE(HasCode(StatusOf(result), absl::StatusCode::kOk))
#define EXPECT_OK(result) EXPECT_TRUE(HasCode(StatusOf(result), absl::StatusCode::kOk))
#define EXPECT_ERROR(result, code, ...) \
  EXPECT_TRUE(HasCode(StatusOf(result), absl::StatusCode::code __VA_OPT__(, ) __VA_ARGS__))
