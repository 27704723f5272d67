#include "app/cli/flag_values.h"

#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {

absl::Status ApplyTimingFlags(const TimingFlags& options, TimingOptions& timing) {
  int64_t repetitions = timing.repetitions;
  XLA_DEV_RETURN_IF_ERROR(
      ParseCountFlag("--repetitions", options.repetitions, 10'000, repetitions));
  timing.repetitions = static_cast<int>(repetitions);
  if (!options.min_time) return absl::OkStatus();

  const std::string& text = *options.min_time;
  if (text.ends_with('x')) {
    timing.min_time = 0;
    return ParseCountFlag("--min-time", text.substr(0, text.size() - 1), 1'000'000'000,
                          timing.iterations);
  }
  const absl::StatusOr<Nanos> time = ParseDuration(text, BareNumber::kSeconds);
  XLA_DEV_RETURN_IF_ERROR(Annotate(time.status(), "--min-time"));
  if (*time > 3600 * kSecond) return InvalidArgument("--min-time: the limit is 1h");
  timing.min_time = *time;
  return absl::OkStatus();
}

absl::Status ParseCountFlag(std::string_view flag, const std::optional<std::string>& text,
                            int64_t limit, int64_t& value) {
  if (!text) return absl::OkStatus();
  const absl::StatusOr<int64_t> count = ParseCount(*text);
  XLA_DEV_RETURN_IF_ERROR(Annotate(count.status(), flag));
  if (*count < 1 || *count > limit) {
    return InvalidArgument("{}: {} is not from 1 to {}", flag, Quote(*text), limit);
  }
  value = *count;
  return absl::OkStatus();
}

absl::Status ParseTimeFlag(std::string_view flag, const std::optional<std::string>& text,
                           Nanos& value) {
  if (!text) return absl::OkStatus();
  const absl::StatusOr<Nanos> time = ParseDuration(*text, BareNumber::kSeconds);
  XLA_DEV_RETURN_IF_ERROR(Annotate(time.status(), flag));
  if (*time == 0) return InvalidArgument("{} must be longer than 0", flag);
  value = *time;
  return absl::OkStatus();
}

absl::Status ParseSeedFlag(const std::optional<std::string>& text, uint64_t& value) {
  if (!text) return absl::OkStatus();
  const absl::StatusOr<int64_t> seed = ParseCount(*text);
  XLA_DEV_RETURN_IF_ERROR(Annotate(seed.status(), "--seed"));
  value = *seed;
  return absl::OkStatus();
}

}  // namespace xla_dev
