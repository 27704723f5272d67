#pragma once

#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "scenarios/worker/protocol.h"

namespace xla_dev {

// The flags of commands that use a device, as typed.
struct DeviceOptions {
  std::optional<std::string> platform;
  std::optional<std::string> devices;
  std::optional<std::string> timeout;
};

// 0 if there is none.
absl::StatusOr<Nanos> ParseTimeout(const DeviceOptions& options);

absl::StatusOr<Request> MakeSurveyRequest(const DeviceOptions& options);

// Reports why a survey failed, and returns the exit code.
int ComplainOfSurvey(const absl::Status& error, const DeviceOptions& options);

}  // namespace xla_dev
