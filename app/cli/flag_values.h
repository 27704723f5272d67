#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

#include "scenarios/worker/messages.h"
#include "xla_dev/base/clock.h"

namespace xla_dev {

// The flags that say how long to measure, as typed.
struct TimingFlags {
  std::optional<std::string> repetitions;
  std::optional<std::string> min_time;
};

// Changes in `timing` what the user has given.
absl::Status ApplyTimingFlags(const TimingFlags& options, TimingOptions& timing);

// These leave `value` as it is if `flag` was not given, and name it in an error.
absl::Status ParseCountFlag(std::string_view flag, const std::optional<std::string>& text,
                            int64_t limit, int64_t& value);
absl::Status ParseTimeFlag(std::string_view flag, const std::optional<std::string>& text,
                           Nanos& value);

absl::Status ParseSeedFlag(const std::optional<std::string>& text, uint64_t& value);

}  // namespace xla_dev
