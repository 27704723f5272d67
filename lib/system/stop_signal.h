#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "xla_dev/base/clock.h"

namespace xla_dev {

// From now on SIGINT, SIGTERM, SIGHUP and the schedulers' warnings (SIGUSR1, SIGUSR2 and SIGXCPU)
// only ask the process to stop, and a write that cannot be done gives an error instead of a signal.
void CatchStopSignals();

// Lets those signals end the process at once again, for a command with nothing to save.
void ReleaseStopSignals();

// The first such signal received, or 0.
int StopSignal();

// Asks the process to stop after `time`, as those signals do.
void SetDeadline(Nanos time);
// Whether the deadline is why the process is stopping.
bool DeadlineHasCome();

// Ctrl-Z reaches only the terminal's process group. It is passed on to the groups added here.
void AddGroupToSuspend(pid_t group);
void RemoveGroupToSuspend(pid_t group);

// The standard library throws when it runs out of memory or threads, in whichever thread. `report`
// is told the cause, and must end the process.
void OnUncaughtException(std::function<void(const std::string& cause)> report);

}  // namespace xla_dev
