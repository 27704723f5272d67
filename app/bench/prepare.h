#pragma once

#include <string>
#include <vector>

#include "scenarios/bench/harness/plan.h"

// What `bench` has to find out before it can plan.
namespace xla_dev::bench {

// A device that was asked for has to work. One that the default passed over gets a warning.
absl::StatusOr<DeviceList> FindDevices(const DeviceRequest& request,
                                       std::vector<std::string>& warnings);

struct SurveyOptions {
  Nanos timeout = 0;  // For each program. 0 for the default.
  bool measures_peaks = false;
};

// Fills in what `selection` has to know of the plug-in and of its programs, and gives the devices.
// InvalidArgument for a flag that the plug-in refuses or ignores, or if it refuses every program. A
// program that fails beside others, or that crashes or hangs, costs only its own cases.
absl::StatusOr<DeviceList> SurveyPlugin(const pjrt::Plugin& plugin, const DeviceRequest& request,
                                        const SurveyOptions& options, Selection& selection);

}  // namespace xla_dev::bench
