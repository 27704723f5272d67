#pragma once

#include <string>
#include <vector>

#include "scenarios/bench/harness/supervisor.h"

// `bench --tune`: a search among flags that are known to matter, and then a run of its winner
// alone.
namespace xla_dev::bench {

// The settings for this platform that the engine's release takes. Each sets one flag.
std::vector<Params> SettingsWorthTrying(const engine::XlaSurvey& xla, const DeviceRequest& devices);

struct Shortlist {
  // The fastest setting with right results, and that together with the others that gained.
  std::vector<Params> settings;
  std::string summary;  // What was tried, and what failed.
};
Shortlist ChooseFinalists(const std::vector<Outcome>& search);

}  // namespace xla_dev::bench
