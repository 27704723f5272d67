#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/bench/harness/axis.h"
#include "scenarios/bench/harness/testbed.h"
#include "scenarios/bench/harness/user_program.h"
#include "xla_dev/stream_executor/device_description.h"

namespace xla_dev::bench {

struct Case {
  Params params;
  bool is_baseline = false;  // The other cases of its group are compared with this one.
  std::string skip_reason;   // Why it cannot run here; empty if it can.
  std::string failure;       // The error, if the case is already known to fail.
  std::string name;          // Given by the planner.
};

// Cases that take turns in time, so that drift hits them alike.
struct Group {
  std::vector<Case> cases;
  int64_t device_bytes = 0;  // The memory that the group needs.
  int64_t host_bytes = 0;
  // If true, too little memory is an error. Otherwise the cases are skipped.
  bool user_chose_size = false;
  Nanos long_turn = 0;  // How long a turn may take, if that is long. The timeout allows for it.
  bool shows_timeline = false;               // The group is traced in every run, for the report.
  std::vector<const UserProgram*> programs;  // The programs that the cases run.
  Calibration calibration;                   // What the group's first process starts with.
  ClusterSetup cluster;                      // What RuntimeTestbed::cluster gives.
};

struct PlanRequest {
  const Choices& choices;
  const DeviceDescription& device;
  int cores;
  bool quick;
  EngineKind engine;
  bool named = false;                     // The user asked for this scenario by name.
  std::vector<int> peers;                 // The other devices that the plan may use.
  std::span<const UserProgram> programs;  // Empty unless the programs are for this engine.
  engine::Peaks peaks;
  ClusterSetup cluster;
  std::vector<Params> flag_settings;  // As in Selection.
};

// The cases of one scenario on one device that were measured and did not fail, in planned order.
using Measured = std::vector<const CaseResult*>;

// One question, and how to answer it. Only `set_up` and `helper` run in a worker, with a device.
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

  // What the scenario does with the user's modules.
  enum class Modules : uint8_t { kIgnored, kUsed, kNeeded };
  Modules modules = Modules::kIgnored;
  bool only_when_named = false;
  EngineKind engine = EngineKind::kRuntime;  // Set by BenchCatalog.
};

// The scenarios of all engines. A name may appear once for each engine.
using Catalog = std::vector<Scenario>;

// For `xla-dev list --json`.
std::string RenderCatalogJson(const Catalog& catalog);

}  // namespace xla_dev::bench
