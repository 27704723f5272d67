#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>

#include "xla_dev/base/mutex.h"

namespace xla_dev {

// Told, exactly once, how an asynchronous operation ended.
using DoneCallback = absl::AnyInvocable<void(absl::Status)>;

// Lets a thread wait for a DoneCallback.
class StatusFuture {
 public:
  // The callback may outlive the future.
  DoneCallback Callback() const {
    return [state = state_](absl::Status status) {
      const MutexLock lock(state->mutex);
      state->status = std::move(status);
      state->arrived.notify_all();
    };
  }

  bool ready() const {
    const MutexLock lock(state_->mutex);
    return state_->status.has_value();
  }

  absl::Status Await() const {
    MutexLock lock(state_->mutex);
    while (!state_->status) lock.Wait(state_->arrived);
    return *state_->status;
  }

 private:
  struct State {
    Mutex mutex;
    std::condition_variable arrived;
    std::optional<absl::Status> status ABSL_GUARDED_BY(mutex);
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace xla_dev
