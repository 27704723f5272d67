#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/bench/harness/axis.h"
#include "scenarios/bench/harness/group_context.h"
#include "scenarios/bench/harness/user_module.h"
#include "scenarios/bench/harness/user_program.h"
#include "xla_dev/stream_executor/device_description.h"

namespace xla_dev::bench {

class PluginContext;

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
  Nanos long_turn = 0;  // If a turn is known to take long, so the time limit allows for it.
  const UserModule* module = nullptr;  // What GroupContext::module gives.
  bool shows_timeline = false;         // It is traced in every run, and the report keeps that.
  std::vector<const UserProgram*> programs;  // What PluginContext::ProgramOf gives.
  Memo memo;                                 // What its first process starts with.
  ClusterSetup cluster;                      // What GroupContext::cluster gives.
};

struct PlanRequest {
  const Choices& choices;
  const DeviceDescription& device;
  int cores;
  bool quick;
  std::span<const UserModule> modules;
  bool named = false;      // The user asked for this scenario by name.
  std::vector<int> peers;  // The other devices that it may use.
  std::span<const UserProgram> programs;
  plugin::Peaks peaks;
  ClusterSetup cluster;
};

// The cases of one scenario on one device that were measured and did not fail, in planned order.
using Measured = std::vector<const CaseResult*>;

// One question, and how to answer it. Only setting up and `helper` run where there is a device.
struct Scenario {
  bool on_plugin() const { return set_up_on_plugin != nullptr; }
  // "transfer", or "transfer on the plug-in".
  std::string Topic() const { return TopicOf(name, on_plugin()); }

  std::string name;
  std::string question;
  std::vector<Axis> axes;
  TableLayout table;

  absl::StatusOr<std::vector<Group>> (*plan)(const PlanRequest&);
  // It has one of these two.
  absl::StatusOr<std::unique_ptr<Workload>> (*set_up)(GroupContext&, const Params&) = nullptr;
  absl::StatusOr<std::unique_ptr<Workload>> (*set_up_on_plugin)(PluginContext&,
                                                                const Params&) = nullptr;
  std::vector<Finding> (*conclude)(const Measured&, const DeviceDescription&);
  // What GroupContext::RunHelper runs.
  absl::StatusOr<HelperValues> (*helper)(GroupContext&, const std::string& role) = nullptr;

  // What it does with the modules that the user brings.
  enum class Modules : uint8_t { kIgnored, kUsed, kNeeded };
  Modules modules = Modules::kIgnored;
  bool only_when_named = false;
};

// A name may be there twice: for the runtime, and for a plug-in.
using Catalog = std::vector<Scenario>;

// For `xla-dev list --json`.
std::string RenderCatalogJson(const Catalog& catalog);

}  // namespace xla_dev::bench
