#include "app/cli/flag_values.h"

#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

absl::StatusOr<int64_t> ParseCountUpTo(const std::string& text, int64_t limit) {
  XLA_DEV_ASSIGN_OR_RETURN(const int64_t count, ParseCount(text));
  if (count < 1 || count > limit)
    return InvalidArgument("{} is not from 1 to {}", Quote(text), limit);
  return count;
}

absl::StatusOr<Nanos> ParseTimeSpan(const std::string& text) {
  XLA_DEV_ASSIGN_OR_RETURN(const Nanos time, ParseDuration(text, BareNumber::kSeconds));
  if (time == 0) return InvalidArgument("it must be longer than 0");
  return time;
}

FlagTarget Seed(uint64_t* target) {
  return Parsed(target, [](const std::string& text) { return ParseCount(text); });
}

FlagTarget TimingFlags::MinTime() {
  return FlagTarget([this](const std::string& text) -> absl::Status {
    if (text.ends_with('x')) {
      min_time = 0;
      XLA_DEV_ASSIGN_OR_RETURN(iterations,
                               ParseCountUpTo(text.substr(0, text.size() - 1), 1'000'000'000));
      return absl::OkStatus();
    }
    XLA_DEV_ASSIGN_OR_RETURN(min_time, ParseDuration(text, BareNumber::kSeconds));
    return min_time > 3600 * kSecond ? InvalidArgument("the limit is 1h") : absl::OkStatus();
  });
}

TimingOptions TimingFlags::Over(TimingOptions defaults) const {
  defaults.repetitions = repetitions.value_or(defaults.repetitions);
  defaults.min_time = min_time.value_or(defaults.min_time);
  defaults.iterations = iterations;
  return defaults;
}

}  // namespace xla_dev
