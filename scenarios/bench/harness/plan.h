#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/bench/harness/selection.h"
#include "scenarios/bench/harness/survey.h"
#include "xla_dev/base/host_resources.h"

namespace xla_dev::bench {

// One scenario on one device.
struct Plan {
  const Scenario* scenario;
  DeviceDescription device;
  std::vector<Group> groups;
  std::vector<Skipped> skipped;
  bool concludes = true;  // False for a suite, whose few cases cannot answer the question.
  const engine::XlaSurvey* xla = nullptr;  // Null unless the scenario runs on real XLA.
  int xla_devices = 1;                     // How many devices a worker opens, from `device` on.
};

// Plans that run at the same time, each on its own device.
using Stage = std::vector<Plan>;

// InvalidArgument if there is nothing to run, or if a size that the user chose does not fit. The
// plans point into `catalog` and `survey`.
absl::StatusOr<std::vector<Stage>> MakeStages(const Catalog& catalog, const Selection& selection,
                                              const Survey& survey, const HostResources& host);

std::vector<std::string> CaseNames(const std::vector<Stage>& stages);

}  // namespace xla_dev::bench
