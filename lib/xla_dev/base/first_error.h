#pragma once

#include <atomic>

#include <absl/status/status.h>

#include "xla_dev/base/mutex.h"

namespace xla_dev {

// Keeps the first error it is given. Thread-safe; reading takes no lock.
class FirstError {
 public:
  void Update(const absl::Status& status) {
    if (status.ok()) return;
    const MutexLock lock(writers_);
    if (!ok()) return;
    error_ = status;
    failed_.store(true, std::memory_order_release);
  }

  bool ok() const { return !failed_.load(std::memory_order_acquire); }
  absl::Status status() const { return ok() ? absl::OkStatus() : error_; }

 private:
  Mutex writers_;
  absl::Status error_;  // Written once, before `failed_`.
  std::atomic<bool> failed_ = false;
};

}  // namespace xla_dev
