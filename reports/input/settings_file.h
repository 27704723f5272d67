#pragma once

#include "reports/formats/json.h"

namespace xla_dev {

// JSON that people write by hand, such as a policy or limits.
absl::StatusOr<Json> ReadSettingsFile(const std::string& path);

// Refuses anything but an object whose keys are all known.
absl::Status CheckKeys(const Json& object, const std::vector<std::string>& known);

// Empty if the object has no such key.
absl::StatusOr<Json> ListIn(const Json& object, const char* key);

}  // namespace xla_dev
