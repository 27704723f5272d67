#include "app/run/time_limit.h"

#include <cstdlib>

#include <fmt/format.h>

#include "app/cli/console.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/units.h"

namespace xla_dev::run {

TimeLimit::TimeLimit(Nanos limit) : limit_(limit), watcher_([this] { Watch(); }) {}

TimeLimit::~TimeLimit() {
  {
    const MutexLock lock(mutex_);
    is_lifted_ = true;
  }
  lifted_.notify_one();
  watcher_.join();
}

void TimeLimit::Enter(std::string stage, int exit_code) {
  const MutexLock lock(mutex_);
  stage_ = std::move(stage);
  exit_code_ = exit_code;
}

void TimeLimit::Watch() {
  MutexLock lock(mutex_);
  for (; !is_lifted_; lock.WaitFor(lifted_, std::chrono::milliseconds(20))) {
    if (StopSignal() != 0) std::_Exit(Complain("interrupted", kExitSignalBase + StopSignal()));
    if (stage_.empty() || RunningTime() - start_ < limit_) continue;
    std::_Exit(
        Complain(fmt::format("timed out after {} while {}. If it is only slow, raise --timeout",
                             FormatDuration(static_cast<double>(limit_)), stage_),
                 exit_code_));
  }
}

}  // namespace xla_dev::run
