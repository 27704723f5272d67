#include "xla_dev/jit/pending_work.h"

#include <utility>

namespace xla_dev {

DoneCallback PendingWork::Track(DoneCallback done) {
  const MutexLock lock(mutex_);
  const uint64_t ticket = next_ticket_++;
  tickets_.insert(tickets_.end(), ticket);
  return [self = shared_from_this(), ticket,
          tell = std::move(done)](const absl::Status& status) mutable {
    std::exchange(tell, nullptr)(status);
    const MutexLock finish(self->mutex_);
    self->unreported_.Update(status);
    self->tickets_.erase(ticket);
    self->finished_.notify_all();
  };
}

absl::Status PendingWork::Await() {
  MutexLock lock(mutex_);
  const uint64_t end = next_ticket_;
  while (!tickets_.empty() && *tickets_.begin() < end) lock.Wait(finished_);
  return std::exchange(unreported_, absl::OkStatus());
}

}  // namespace xla_dev
