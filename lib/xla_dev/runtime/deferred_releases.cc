#include "xla_dev/runtime/deferred_releases.h"

#include <algorithm>
#include <vector>

#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {

DeferredReleases::~DeferredReleases() {
  for (const Entry& entry : entries_) {
    for (const Event& use : entry.uses) use.Await().IgnoreError();
  }
}

void DeferredReleases::ReleaseAfter(CachingAllocator::Uses uses, std::shared_ptr<const void> held) {
  {
    const MutexLock lock(mutex_);
    entries_.push_front({std::move(uses), std::move(held)});
  }
  ReleaseFinished();
}

void DeferredReleases::ReleaseFinished() {
  if (CurrentThreadRole() != ThreadRole::kOrdinary) return;
  std::vector<Entry> finished;  // Destroyed outside the lock.
  const MutexLock lock(mutex_);
  // Each look may ask the driver. Those still busy go to the back, so that they hide no others.
  constexpr size_t kMostBusyLooks = 8;
  for (size_t looks = std::min(entries_.size(), kMostBusyLooks); looks > 0 && !entries_.empty();) {
    Entry entry = std::move(entries_.front());
    entries_.pop_front();
    if (std::ranges::all_of(entry.uses, &Event::IsFinished)) {
      finished.push_back(std::move(entry));
    } else {
      entries_.push_back(std::move(entry));
      --looks;
    }
  }
}

}  // namespace xla_dev
