#include "xla_dev/jit/pending_work.h"

#include <utility>

namespace xla_dev {

std::shared_ptr<PendingWork::Item> PendingWork::Add(DoneCallback done) {
  auto item = std::make_shared<Item>();
  item->done = std::move(done);
  const MutexLock lock(mutex_);
  if (items_.size() >= drop_at_) DropFinished();
  return items_.emplace_back(std::move(item));
}

DoneCallback PendingWork::CallbackOf(std::shared_ptr<Item> item) {
  return [own = std::move(item)](absl::Status status) {
    own->source = own->target = own->stream = nullptr;
    own->status = status;
    std::exchange(own->done, nullptr)(std::move(status));
    own->finished = 1;
    own->finished.notify_all();
  };
}

void PendingWork::DropFinished() {
  std::erase_if(items_, [&](const std::shared_ptr<Item>& item) ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (item->finished == 0) return false;
    unreported_.Update(item->status);
    return true;
  });
  drop_at_ = 2 * items_.size() + 2;
}

absl::Status PendingWork::Await() {
  std::vector<std::shared_ptr<Item>> earlier;
  {
    const MutexLock lock(mutex_);
    earlier = items_;
  }
  for (const std::shared_ptr<Item>& item : earlier) item->finished.wait(0);
  const MutexLock lock(mutex_);
  DropFinished();
  return std::exchange(unreported_, absl::OkStatus());
}

}  // namespace xla_dev
