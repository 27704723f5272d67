#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/base/advice.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

// Loads and initialises the NVIDIA driver. An error names the cause and what to do about it.
absl::StatusOr<std::unique_ptr<Platform>> CreateCudaPlatform();

// Only its descriptions and monitors work. It makes no context, and does not even load CUDA.
absl::StatusOr<std::unique_ptr<Platform>> CreateNvmlPlatform();

// False in a build without the toolkit.
bool HasCudaBackEnd();

// What shows that this machine has an NVIDIA GPU or driver, working or not. `root` is put before
// /sys, /proc and /dev.
std::optional<std::string> FindNvidiaEvidence(const std::string& root = "");

// Their PCI addresses.
std::vector<std::string> NvidiaGpusOnBus(const std::string& root = "");

// For when the platform does not open, by what the machine shows.
Advice ExplainMissingNvidiaGpu(const std::string& root = "");

}  // namespace xla_dev
