#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/spinner.h"

namespace xla_dev {

// Told, exactly once, how an asynchronous operation ended.
using DoneCallback = absl::AnyInvocable<void(absl::Status)>;

// Lets a thread wait for a DoneCallback.
class StatusFuture {
 public:
  // The callback may outlive the future.
  DoneCallback Callback() const {
    return [state = state_](absl::Status status) {
      if (state->told.exchange(true)) return;
      state->status = std::move(status);
      // Both this pair and the one in Await are sequentially consistent, so one sees the other.
      state->ready = true;
      if (!state->has_sleeper) return;
      const MutexLock lock(state->mutex);
      state->arrived.notify_all();
    };
  }

  bool ready() const { return state_->ready; }

  absl::Status Await() const {
    thread_local Spinner spinner;
    if (!spinner.SpinUntil([&] { return ready(); })) {
      MutexLock lock(state_->mutex);
      state_->has_sleeper = true;
      while (!ready()) lock.Wait(state_->arrived);
    }
    return state_->status;
  }

 private:
  struct State {
    std::atomic<bool> told = false;
    std::atomic<bool> ready = false;
    std::atomic<bool> has_sleeper = false;
    absl::Status status;  // Is final once `ready` is set.
    Mutex mutex;
    std::condition_variable arrived;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace xla_dev
