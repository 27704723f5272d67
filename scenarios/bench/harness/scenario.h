#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/bench/harness/axis.h"
#include "scenarios/bench/harness/runtime_testbed.h"
#include "scenarios/bench/harness/user_program.h"
#include "xla_dev/stream_executor/device_description.h"

namespace xla_dev::bench {

class XlaTestbed;

struct Case {
  Params params;
  bool is_baseline = false;  // The others of its group are compared with it.
  std::string skip_reason;   // Why it cannot run here; empty if it can.
  std::string failure;       // Set if it is known to fail.
  std::string name;          // Given by the planner.
};

// Cases that take turns in time, so that drift hits them alike.
struct Group {
  std::vector<Case> cases;
  int64_t device_bytes = 0;  // The memory that it needs.
  int64_t host_bytes = 0;
  bool user_chose_size = false;  // Then not fitting is an error, and otherwise a skip.
  Nanos long_turn = 0;          // If a turn is known to take long, so the time limit allows for it.
  bool shows_timeline = false;  // It is traced in every run, and the report keeps that.
  std::vector<const UserProgram*> programs;  // Those that its cases run.
  Calibration calibration;                   // What its first process starts with.
  ClusterSetup cluster;                      // What RuntimeTestbed::cluster gives.
};

struct PlanRequest {
  const Choices& choices;
  const DeviceDescription& device;
  int cores;
  bool quick;
  EngineKind engine;
  bool named = false;                     // The user asked for this scenario by name.
  std::vector<int> peers;                 // The other devices that it may use.
  std::span<const UserProgram> programs;  // None unless they are for this engine.
  engine::Peaks peaks;
  ClusterSetup cluster;
};

// The cases of one scenario on one device that were measured and did not fail, in planned order.
using Measured = std::vector<const CaseResult*>;

// One question, and how to answer it. Only setting up and `helper` run where there is a device.
struct Scenario {
  using SetUpOnRuntime = absl::StatusOr<std::unique_ptr<Workload>> (*)(RuntimeTestbed&,
                                                                       const Params&);
  using SetUpOnXla = absl::StatusOr<std::unique_ptr<Workload>> (*)(XlaTestbed&, const Params&);

  std::string Topic() const { return TopicOf(name, engine); }

  std::string name;
  std::string question;
  std::vector<Axis> axes;
  TableLayout table;

  absl::StatusOr<std::vector<Group>> (*plan)(const PlanRequest&);
  std::variant<SetUpOnRuntime, SetUpOnXla> set_up;
  std::vector<Finding> (*conclude)(const Measured&, const DeviceDescription&);
  // What RuntimeTestbed::RunHelper runs.
  absl::StatusOr<HelperValues> (*helper)(RuntimeTestbed&, const std::string& role) = nullptr;

  // What it does with the modules that the user brings.
  enum class Modules : uint8_t { kIgnored, kUsed, kNeeded };
  Modules modules = Modules::kIgnored;
  bool only_when_named = false;
  EngineKind engine = EngineKind::kRuntime;  // Set by its catalog.
};

// The scenarios of all engines. A name may be there once for each.
using Catalog = std::vector<Scenario>;

// For `xla-dev list --json`.
std::string RenderCatalogJson(const Catalog& catalog);

}  // namespace xla_dev::bench
