#pragma once

#include <optional>
#include <string>
#include <utility>

#include <absl/status/statusor.h>

#include "xla_dev/base/files.h"

namespace xla_dev {

// One end of a two-way link between processes that carries lines of text.
class Channel {
 public:
  static absl::StatusOr<std::pair<Channel, Channel>> CreatePair();

  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  // `line` ends with its line break.
  absl::Status Send(const std::string& line);

  // Waits for a line. Gives nothing once the other end has closed.
  std::optional<std::string> Receive() { return Next(/*wait=*/true); }

  // A line that has already arrived, if any.
  std::optional<std::string> TryReceive() { return Next(/*wait=*/false); }

  // Whether a receive has found that the other end is closed.
  bool closed() const { return closed_; }

  // Tells the other end that no more lines will come.
  void FinishSending();

  int fd() const { return socket_.get(); }

 private:
  std::optional<std::string> Next(bool wait);

  UniqueFd socket_;
  std::string received_;
  bool closed_ = false;
};

}  // namespace xla_dev
