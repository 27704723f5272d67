#pragma once

#include "xla_dev/base/clock.h"

// Time while this process was stopped, by Ctrl-Z or a scheduler's suspend, is neither work nor a
// hang. The first call starts a thread that notices such gaps.
namespace xla_dev {

// Of all its threads.
Nanos ProcessCpuTime();

// In all, since the first call. It errs upwards, by a fifth of a second for each stop at most.
Nanos StoppedTime();

// A clock for time limits. Unlike Now(), it means nothing to another process.
inline Nanos RunningTime() {
  const Nanos stopped = StoppedTime();
  return Now() - stopped;
}

}  // namespace xla_dev
