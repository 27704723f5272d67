#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/bench/harness/scenario.h"
#include "xla_dev/base/host_resources.h"

namespace xla_dev::bench {

// What the user asked to have measured, as typed.
struct Selection {
  std::vector<std::string> scenarios;  // If none: all, or with modules those that use them.
  std::vector<std::string> sets;       // Each "AXIS=V1,V2".
  std::string filter;                  // A regular expression; a leading "-" excludes its matches.
  bool quick = false;
  bool concurrent = false;
  std::vector<UserModule> modules;  // Plans point to them.
  // A suite's: the cases to keep, by their names up to any slash, and its own `sets` by scenario.
  std::vector<std::string> only;
  std::multimap<std::string, std::string> scenario_sets;
  // A scenario that is named may use them all as peers of a single device.
  int visible_devices = 0;
  ClusterSetup cluster;

  // For the scenarios on a plug-in. Plans point to these too.
  bool names_plugin = false;  // Otherwise it is there only for the programs.
  bool has_own_devices = true;
  std::vector<UserProgram> programs;
  std::optional<plugin::PluginSurvey> plugin;
  plugin::Peaks peaks;

  bool SetsFlags() const;
};

// One scenario on one device.
struct Plan {
  const Scenario* scenario;
  DeviceDescription device;
  std::vector<Group> groups;
  std::vector<Skipped> skipped;
  bool concludes = true;  // A suite's few cases are not there to answer the question.
  const plugin::PluginSurvey* plugin = nullptr;  // If the scenario runs on one.
};

// Plans that run at the same time, each on its own device.
using Stage = std::vector<Plan>;

// Finds the mistakes that show without a device.
absl::Status CheckSelection(const Catalog& catalog, const Selection& selection);

// InvalidArgument if there is nothing to run, or if a size that the user chose does not fit.
absl::StatusOr<std::vector<Stage>> MakeStages(const Catalog& catalog, const Selection& selection,
                                              const std::vector<DeviceDescription>& devices,
                                              const HostResources& host);

std::vector<std::string> CaseNames(const std::vector<Stage>& stages);

}  // namespace xla_dev::bench
