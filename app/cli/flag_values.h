#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "app/cli/command.h"
#include "scenarios/worker/messages.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/status.h"

// The types of flags' values. A target may be a std::optional, to tell whether the flag was given.
namespace xla_dev {

// `parse` turns the flag's text into a StatusOr of the target's type.
template <typename Target, typename Parser>
FlagTarget Parsed(Target* target, Parser parse) {
  return FlagTarget([target, parse](const std::string& text) -> absl::Status {
    XLA_DEV_ASSIGN_OR_RETURN(*target, parse(text));
    return absl::OkStatus();
  });
}

absl::StatusOr<int64_t> ParseCountUpTo(const std::string& text, int64_t limit);
absl::StatusOr<Nanos> ParseTimeSpan(const std::string& text);

// A whole number from 1 to `limit`, which has the target's type.
template <typename Target, typename Number>
FlagTarget Count(Target* target, Number limit) {
  return Parsed(target, [limit](const std::string& text) -> absl::StatusOr<Number> {
    XLA_DEV_ASSIGN_OR_RETURN(const int64_t count, ParseCountUpTo(text, limit));
    return static_cast<Number>(count);
  });
}

// A time longer than 0. A bare number is in seconds.
template <typename Target>
FlagTarget TimeSpan(Target* target) {
  return Parsed(target, ParseTimeSpan);
}

FlagTarget Seed(uint64_t* target);

// How long to measure. The defaults depend on other flags, so the fields hold only what was given.
struct TimingFlags {
  FlagTarget Repetitions() { return Count(&repetitions, 10'000); }
  // A time, or a count of operations such as "100x".
  FlagTarget MinTime();

  TimingOptions Over(TimingOptions defaults) const;

  std::optional<int> repetitions;
  std::optional<Nanos> min_time;
  int64_t iterations = 0;
};

}  // namespace xla_dev
