#include "scenarios/check/node_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

absl::StatusOr<UniqueFd> OpenLock(const std::string& name) {
  // Not TMPDIR, which a launcher may set for each rank.
  const std::string path = fmt::format("/tmp/xla-dev-{}-{}.lock", getuid(), name);
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file.valid() || (flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno != EWOULDBLOCK)) {
    return InvalidArgument("ranks on one node need the lock {}: {}", Quote(path), ErrnoText(errno));
  }
  flock(file.get(), LOCK_UN);
  return file;
}

void TakeLock(const UniqueFd& file, int kind) {
  while (file.valid() && StopSignal() == 0 && flock(file.get(), kind | LOCK_NB) != 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

absl::StatusOr<NodeLock> NodeLock::Enter(const Rank& rank, std::vector<std::string> devices) {
  NodeLock lock;
  if (rank.count_on_node == 1) return lock;
  XLA_DEV_ASSIGN_OR_RETURN(lock.queue_, OpenLock("queue"));
  XLA_DEV_ASSIGN_OR_RETURN(lock.node_, OpenLock("node"));
  std::ranges::sort(devices);  // The same order in every rank, so that none waits in a circle.
  for (const std::string& device : devices) {
    XLA_DEV_ASSIGN_OR_RETURN(lock.devices_.emplace_back(), OpenLock(device));
    TakeLock(lock.devices_.back(), LOCK_EX);
  }
  return lock;
}

void NodeLock::Hold(bool exclusive, const std::function<void()>& work) const {
  TakeLock(queue_, LOCK_EX);
  TakeLock(node_, exclusive ? LOCK_EX : LOCK_SH);
  TakeLock(queue_, LOCK_UN);
  work();
  TakeLock(node_, LOCK_UN);
}

}  // namespace xla_dev::check
