#pragma once

namespace xla_dev {

// From now on SIGINT, SIGTERM and SIGHUP only ask the process to stop, and a write that cannot be
// done gives an error instead of a signal.
void CatchStopSignals();

// Lets those three end the process at once again, for a command with nothing to save.
void ReleaseStopSignals();

// The first such signal received, or 0.
int StopSignal();

}  // namespace xla_dev
