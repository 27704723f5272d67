#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "xla_dev/base/advice.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

// Ignores case, and takes "cpu" for "host" and "gpu" for "cuda". Touches no device.
absl::StatusOr<std::string> CanonicalPlatformName(std::string_view name);

// The platform of the machine's GPUs, whether or not it has any.
std::string AcceleratorPlatformName();

// What OpenPlatform would open for an empty name. Starts no driver.
std::string DefaultPlatformName();

// The likely reason that OpenPlatform has failed. Starts no driver.
Advice ExplainUnusablePlatform(std::string_view name);

// An empty name asks for the default: CUDA where the machine has an NVIDIA GPU or driver, and
// otherwise host. A platform that cannot start is an error, never a reason to use another.
absl::StatusOr<std::unique_ptr<Platform>> OpenPlatform(std::string_view name = "");

// The accelerators' platform, with nothing working but its descriptions and monitors. It is safe
// beside other people's work.
absl::StatusOr<std::unique_ptr<Platform>> OpenAcceleratorSensors();

// With `root` before /sys.
int CountAcceleratorsOnBus(const std::string& root);

}  // namespace xla_dev
