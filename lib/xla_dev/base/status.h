#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>

#define XLA_DEV_PASTE(a, b) a##b
#define XLA_DEV_CONCAT(a, b) XLA_DEV_PASTE(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and declarations.
#define XLA_DEV_RETURN_VIA(status, expression)                           \
  do {                                                                   \
    if (absl::Status status = (expression); !status.ok()) return status; \
  } while (false)
#define XLA_DEV_ASSIGN_VIA(result, target, expression) \
  auto result = (expression);                          \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define XLA_DEV_RETURN_IF_ERROR(expression) \
  XLA_DEV_RETURN_VIA(XLA_DEV_CONCAT(status_, __COUNTER__), expression)
#define XLA_DEV_ASSIGN_OR_RETURN(target, expression) \
  XLA_DEV_ASSIGN_VIA(XLA_DEV_CONCAT(status_or_, __COUNTER__), target, expression)

namespace xla_dev {

// Makes errors of one code from a format string: `return NotFound("no axis {}", name)`.
struct ErrorMaker {
  absl::StatusCode code;

  template <typename... Args>
  absl::Status operator()(fmt::format_string<Args...> format, Args&&... args) const {
    return {code, fmt::format(format, std::forward<Args>(args)...)};
  }
};

// NOLINTBEGIN(readability-identifier-naming): these are called like functions.
inline constexpr ErrorMaker Aborted{absl::StatusCode::kAborted};
inline constexpr ErrorMaker DataLoss{absl::StatusCode::kDataLoss};
inline constexpr ErrorMaker DeadlineExceeded{absl::StatusCode::kDeadlineExceeded};
inline constexpr ErrorMaker FailedPrecondition{absl::StatusCode::kFailedPrecondition};
inline constexpr ErrorMaker Internal{absl::StatusCode::kInternal};
inline constexpr ErrorMaker InvalidArgument{absl::StatusCode::kInvalidArgument};
inline constexpr ErrorMaker NotFound{absl::StatusCode::kNotFound};
inline constexpr ErrorMaker PermissionDenied{absl::StatusCode::kPermissionDenied};
inline constexpr ErrorMaker ResourceExhausted{absl::StatusCode::kResourceExhausted};
inline constexpr ErrorMaker Unavailable{absl::StatusCode::kUnavailable};
inline constexpr ErrorMaker Unimplemented{absl::StatusCode::kUnimplemented};
// NOLINTEND(readability-identifier-naming)

// The message as a standard string; some builds of Abseil have their own string_view.
std::string Message(const absl::Status& status);

// What went wrong, where a caller must know more than an error's code says.
enum class Cause : uint8_t {
  kUnknown,
  kDeviceInUse,
  kDeadContext,
  kDeviceMemory,
  kInstallation,
  kTensorCores,
  kTimeout
};
absl::Status WithCause(absl::Status error, Cause cause);
Cause CauseOf(const absl::Status& status);

// Puts "`context`: " before an error's message, and keeps its code and its cause.
absl::Status Annotate(const absl::Status& status, std::string_view context);

// The text for an `errno` value.
std::string ErrnoText(int error);

}  // namespace xla_dev
