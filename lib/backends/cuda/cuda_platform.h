#pragma once

#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "stream_executor/platform.h"

namespace xla_dev {

// Loads and initialises the NVIDIA driver. An error names the cause and what to do about it.
absl::StatusOr<std::unique_ptr<Platform>> CreateCudaPlatform();

// What shows that this machine has an NVIDIA GPU or driver, working or not. `root` is put before
// /sys, /proc and /dev.
std::optional<std::string> FindNvidiaEvidence(const std::string& root = "");

}  // namespace xla_dev
