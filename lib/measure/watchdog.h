#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include <absl/status/statusor.h>

#include "base/clock.h"
#include "base/files.h"

namespace xla_dev {

// Which case a worker is running, and until when it may. The parent reads this from shared memory,
// because a message would wake it in the middle of a measurement.
class Watchdog {
 public:
  static absl::StatusOr<Watchdog> Create();
  static absl::StatusOr<Watchdog> Attach(UniqueFd memory);

  int fd() const { return memory_.get(); }

  void Arm(size_t active_case, Nanos deadline) {
    page_->deadline = deadline;
    page_->active_case = active_case;
  }
  size_t active_case() const { return page_->active_case; }
  bool Expired() const { return Now() > page_->deadline; }

 private:
  struct Page {
    std::atomic<Nanos> deadline;
    std::atomic<size_t> active_case;
  };
  Watchdog(UniqueFd memory, Page* page);

  UniqueFd memory_;
  std::shared_ptr<Page> page_;
};

// Why a case that used up its time is failed.
absl::Status TimedOut(Nanos timeout);

}  // namespace xla_dev
