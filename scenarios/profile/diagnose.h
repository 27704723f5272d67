#pragma once

#include <string>

#include "reports/profile/profile_report.h"
#include "scenarios/profile/watched_command.h"

// Each of these fills in all of `report` that follows from what it is given.
namespace xla_dev::profile {

// `run` must have a recording. This may start the script's Python, to measure the device's peaks.
absl::Status DiagnoseRun(const WatchedRun& run, ProfileReport& report);

// Gives the programs and the ledger of the busiest process, and starts no other. `recordings` must
// not be empty.
ProfileReport SummariseRun(const std::vector<Recording>& recordings);

// Reads an .xplane.pb that the user has captured.
absl::Status DiagnoseCapture(const std::string& path, ProfileReport& report);

// Moves the heaviest programs that the shim has saved into `folder`, each under its name.
absl::Status KeepHeaviestPrograms(const std::vector<Recording>& recordings,
                                  const std::string& folder, ProfileReport& report);

}  // namespace xla_dev::profile
