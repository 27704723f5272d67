#pragma once

#include <map>
#include <string>

#include "scenarios/bench/catalog.h"
#include "scenarios/bench/collectives/session.h"
#include "scenarios/bench/harness/protocol.h"
#include "scenarios/check/plugin/plugin_probes.h"
#include "scenarios/check/probe.h"
#include "scenarios/check/replay/replay.h"
#include "scenarios/engine/survey.h"
#include "scenarios/run/program_run.h"
#include "scenarios/worker/worker.h"

namespace xla_dev {

// What a worker can be started for, by name.
inline std::map<std::string, Worker::Service> WorkerServices() {
  return {
      {kDevicesService, ServeDevices},
      {bench::kService, [](Worker& worker) { return bench::Serve(worker, bench::BenchCatalog()); }},
      {bench::kFollowService, bench::ServeFollower},
      {engine::kSurveyService, engine::ServeSurveys},
      {run::kService, run::Serve},
      {check::kPluginService, check::ServePluginProbes},
      {check::kReplayService, check::ServeReplays},
      {check::kService, check::Serve}};
}

}  // namespace xla_dev
