#pragma once

#include "xla_dev/base/clock.h"
#include "xla_dev/base/status.h"

// What a parent and its worker say to each other. Both are the same executable, and each product
// has requests and replies of its own.
namespace xla_dev {

// How long to measure each case.
struct TimingOptions {
  int repetitions = 1;
  Nanos min_time = 0;           // Of each repetition.
  int64_t iterations = 0;       // Of each repetition, in place of a time; 0 if not fixed.
  Nanos timeout = 0;            // For all that a case does, from set-up to the last check.
  bool traces = false;          // Each case takes one more turn, which is traced and not counted.
  bool times_hand_off = false;  // Each repetition notes how far apart the cores were.
};

// A message travels as one line of text. messages_json.h defines these, and XLA_DEV_MESSAGE makes
// them for a type.
template <typename Message>
std::string Encode(const Message& message);
template <typename Message>
absl::StatusOr<Message> Decode(const std::string& line);

// A worker's last message. The worker then exits, since nothing is known of its state.
struct WorkerFailure {
  static constexpr char kMark = '!';  // The first character of the message's line.

  absl::StatusCode code;
  Cause cause;
  std::string message;
};

}  // namespace xla_dev
