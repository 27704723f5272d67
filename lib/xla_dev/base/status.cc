#include "xla_dev/base/status.h"

#include <system_error>

#include <absl/strings/cord.h>

namespace xla_dev {
namespace {

constexpr const char* kCauseKey = "xla_dev/cause";

}  // namespace

std::string Message(const absl::Status& status) { return std::string(status.message()); }

absl::Status Annotate(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return WithCause({status.code(), fmt::format("{}: {}", context, Message(status))},
                   CauseOf(status));
}

std::string ErrnoText(int error) { return std::generic_category().message(error); }

absl::Status WithCause(absl::Status error, Cause cause) {
  if (cause != Cause::kUnknown)
    error.SetPayload(kCauseKey, absl::Cord(std::string(1, static_cast<char>(cause))));
  return error;
}

Cause CauseOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kCauseKey);
  return payload ? static_cast<Cause>((*payload)[0]) : Cause::kUnknown;
}

}  // namespace xla_dev
