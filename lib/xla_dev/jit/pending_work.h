#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include <absl/status/status.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/status_future.h"

namespace xla_dev {

// What XlaDevice::Sync waits for besides the device's present streams: copies, which may run on
// borrowed streams, and streams that have been replaced. Thread-safe.
//
// Finishing takes no lock and frees no memory. Otherwise the thread that completes copies would
// contend with the one that enqueues them, inside malloc above all.
class PendingWork {
 public:
  struct Item {
    DoneCallback done;
    // These live until just before `done` is called: by then the caller owns its tensors alone.
    std::shared_ptr<const void> source;
    std::shared_ptr<const void> target;
    std::shared_ptr<const void> stream;
    absl::Status status;
    std::atomic<int> finished = 0;
  };

  // The work is pending until the callback of its item has been called.
  std::shared_ptr<Item> Add(DoneCallback done);
  static DoneCallback CallbackOf(std::shared_ptr<Item> item);

  // Waits for the work added before this call. Returns the first failure since the last call.
  absl::Status Await();

 private:
  void DropFinished() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::vector<std::shared_ptr<Item>> items_ ABSL_GUARDED_BY(mutex_);
  size_t drop_at_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status unreported_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev
