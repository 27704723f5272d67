#pragma once

// What a parent and its worker say to each other. Both are the same executable, and each product
// has requests and replies of its own.

#include "xla_dev/base/status.h"

namespace xla_dev {

// One line of text. messages_json.h defines these, and XLA_DEV_MESSAGE makes them for a type.
template <typename Message>
std::string Encode(const Message& message);
template <typename Message>
absl::StatusOr<Message> Decode(const std::string& line);

// A worker's last message: it exits, since nothing is known of the state that it is in.
struct WorkerFailure {
  static constexpr char kMark = '!';  // Begins its line.

  absl::StatusCode code;
  Cause cause;
  std::string message;
};

}  // namespace xla_dev
