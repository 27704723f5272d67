#pragma once

#include <cstdint>
#include <memory>
#include <set>

#include <absl/status/status.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/status_future.h"

namespace xla_dev {

// What XlaDevice::Sync waits for besides the device's present streams: copies, which may run on
// borrowed streams, and streams that have been replaced. Thread-safe.
class PendingWork : public std::enable_shared_from_this<PendingWork> {
 public:
  // The work counts as pending until the returned callback has passed its status on to `done`.
  DoneCallback Track(DoneCallback done);

  // Waits for the work tracked before this call. Returns the first failure since the last call.
  absl::Status Await();

 private:
  Mutex mutex_;
  std::condition_variable finished_;
  uint64_t next_ticket_ ABSL_GUARDED_BY(mutex_) = 0;
  std::set<uint64_t> tickets_ ABSL_GUARDED_BY(mutex_);
  absl::Status unreported_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev
