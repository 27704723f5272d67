#include "system/channel.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<std::pair<Channel, Channel>> Channel::CreatePair() {
  std::array<int, 2> fds{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()) != 0) {
    return Internal("cannot create a socket pair: {}", ErrnoText(errno));
  }
  return std::pair(Channel(UniqueFd(fds[0])), Channel(UniqueFd(fds[1])));
}

absl::Status Channel::Send(const std::string& line) {
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return Unavailable("cannot send: {}", ErrnoText(errno));
    if (sent > 0) rest.remove_prefix(sent);
  }
  return absl::OkStatus();
}

void Channel::FinishSending() { shutdown(socket_.get(), SHUT_WR); }

std::optional<std::string> Channel::Next(bool wait) {
  std::array<char, 16384> buffer{};
  size_t end = 0;
  for (size_t searched = 0; (end = received_.find('\n', searched)) == std::string::npos;) {
    searched = received_.size();
    if (closed_) return std::nullopt;
    const ssize_t count = recv(fd(), buffer.data(), buffer.size(), wait ? 0 : MSG_DONTWAIT);
    if (count > 0) {
      received_.append(buffer.data(), count);
    } else if (count < 0 && errno == EAGAIN) {
      return std::nullopt;
    } else if (count == 0 || errno != EINTR) {
      closed_ = true;
    }
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace xla_dev
