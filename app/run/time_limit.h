#pragma once

#include <condition_variable>
#include <string>
#include <thread>

#include "system/running_clock.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/mutex.h"

namespace xla_dev::run {

// Ends the process when its time is up or a stop signal comes, whatever it is stuck in. It is for a
// command that has no report to save, and so needs no worker.
class TimeLimit {
 public:
  explicit TimeLimit(Nanos limit);
  ~TimeLimit();

  // What to say the command was doing, and the status to exit with.
  void Enter(std::string stage, int exit_code);

 private:
  void Watch();

  const Nanos limit_;
  const Nanos start_ = RunningTime();
  Mutex mutex_;
  std::condition_variable lifted_;
  bool is_lifted_ ABSL_GUARDED_BY(mutex_) = false;
  std::string stage_ ABSL_GUARDED_BY(mutex_);
  int exit_code_ ABSL_GUARDED_BY(mutex_) = 0;
  std::thread watcher_;
};

}  // namespace xla_dev::run
