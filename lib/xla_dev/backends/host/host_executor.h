#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

// The host as a device. It hands out `memory` bytes at most: by default, what is available.
std::unique_ptr<StreamExecutor> CreateHostExecutor(Platform& platform, int ordinal,
                                                   std::optional<int64_t> memory);

}  // namespace xla_dev
