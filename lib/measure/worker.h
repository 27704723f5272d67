#pragma once

#include <memory>
#include <string_view>

#include <absl/status/statusor.h>

#include "measure/scenario.h"
#include "stream_executor/platform.h"

namespace xla_dev {

using PlatformOpener = absl::StatusOr<std::unique_ptr<Platform>> (*)(std::string_view name);

// The life of a process started by WorkerProcess: it answers requests until there are no more.
// An error means that no parent is there to be told.
absl::Status RunWorker(const Catalog& catalog, PlatformOpener open_platform);

}  // namespace xla_dev
