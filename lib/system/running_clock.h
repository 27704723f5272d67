#pragma once

#include "xla_dev/base/clock.h"

// Time while this process was stopped, by Ctrl-Z or a scheduler's suspend, is neither work nor a
// hang. The first call of StoppedTime starts a thread that notices such gaps.
namespace xla_dev {

// The CPU time of all this process's threads.
Nanos ProcessCpuTime();

// The time spent stopped since the first call, overstated by at most 0.2 s for each stop.
Nanos StoppedTime();

// A clock for time limits, which stands still while the process is stopped. Unlike Now(), it means
// nothing to another process.
inline Nanos RunningTime() {
  const Nanos stopped = StoppedTime();
  return Now() - stopped;
}

}  // namespace xla_dev
