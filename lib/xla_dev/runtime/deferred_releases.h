#pragma once

#include <deque>
#include <memory>

#include "xla_dev/base/mutex.h"
#include "xla_dev/runtime/caching_allocator.h"

namespace xla_dev {

// Keeps what queued work still needs, such as an evicted executable's code, without having anyone
// wait for that work. Thread-safe.
class DeferredReleases {
 public:
  DeferredReleases() = default;
  DeferredReleases(const DeferredReleases&) = delete;
  DeferredReleases& operator=(const DeferredReleases&) = delete;
  ~DeferredReleases();  // Waits for the work.

  // Drops `held` here if its uses have finished, and otherwise in a later call.
  void ReleaseAfter(CachingAllocator::Uses uses, std::shared_ptr<const void> held);

  // Does nothing on a thread that must not wait: a driver may wait when it unloads code.
  void ReleaseFinished();

 private:
  struct Entry {
    CachingAllocator::Uses uses;
    std::shared_ptr<const void> held;
  };

  Mutex mutex_;
  std::deque<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev
