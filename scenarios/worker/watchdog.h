#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include <absl/status/statusor.h>

#include "system/running_clock.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/files.h"

namespace xla_dev {

// Which case a worker is running, and until when it may. The parent reads this from shared memory,
// because a message would wake it in the middle of a measurement.
class Watchdog {
 public:
  static absl::StatusOr<Watchdog> Create();
  static absl::StatusOr<Watchdog> Attach(UniqueFd memory);

  int fd() const { return memory_.get(); }

  void Arm(size_t active_case, Nanos time_left) {
    page_->deadline = Now() + time_left;
    page_->active_case = active_case;
  }
  size_t active_case() const { return page_->active_case; }
  // The parent calls this. Time while it was stopped does not count, as the worker was stopped too.
  bool Expired();

 private:
  struct Page {
    std::atomic<Nanos> deadline;
    std::atomic<size_t> active_case;
  };
  Watchdog(UniqueFd memory, Page* page);

  UniqueFd memory_;
  std::shared_ptr<Page> page_;
  Nanos stopped_ = StoppedTime();  // When the parent last looked.
};

// The error of a case that has used up its time.
absl::Status TimedOut(Nanos timeout);

}  // namespace xla_dev
