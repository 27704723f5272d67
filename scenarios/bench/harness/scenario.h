#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/bench/harness/axis.h"
#include "scenarios/bench/harness/user_module.h"
#include "scenarios/bench/harness/workload.h"
#include "xla_dev/stream_executor/device_description.h"

namespace xla_dev::bench {

struct Case {
  Params params;
  bool is_baseline = false;  // The others of its group are compared with it.
  std::string skip_reason;   // Why it cannot run here; empty if it can.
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
};

struct PlanRequest {
  const Choices& choices;
  const DeviceDescription& device;
  int cores;
  bool quick;
  std::span<const UserModule> modules;
  bool named = false;      // The user asked for this scenario by name.
  std::vector<int> peers;  // The other devices that it may use.
};

// The cases of one scenario on one device that were measured and did not fail, in planned order.
using Measured = std::vector<const CaseResult*>;

// One question, and how to answer it. Only `set_up` and `helper` run where there is a device.
struct Scenario {
  std::string name;
  std::string question;
  std::vector<Axis> axes;
  TableLayout table;

  absl::StatusOr<std::vector<Group>> (*plan)(const PlanRequest&);
  absl::StatusOr<std::unique_ptr<Workload>> (*set_up)(GroupContext&, const Params&);
  std::vector<Finding> (*conclude)(const Measured&, const DeviceDescription&);
  // What GroupContext::RunHelper runs.
  absl::StatusOr<HelperValues> (*helper)(GroupContext&, const std::string& role) = nullptr;

  // What it does with the modules that the user brings.
  enum class Modules : uint8_t { kIgnored, kUsed, kNeeded };
  Modules modules = Modules::kIgnored;
  bool only_when_named = false;
};

using Catalog = std::vector<Scenario>;

// For `xla-dev list --json`.
std::string RenderCatalogJson(const Catalog& catalog);

}  // namespace xla_dev::bench
