#pragma once

#include <span>
#include <string>

#include "pjrt/client.h"
#include "reports/check/check_kind.h"
#include "scenarios/check/run_checks.h"
#include "scenarios/worker/worker.h"

// What a worker tries on a plug-in for `check --plugin`.
namespace xla_dev::check {

struct PluginReply {
  std::string message;  // What the probe found to be right.
  std::string warning;  // An optional feature that the plug-in lacks.
  bool applies = true;
};

struct PluginProbe {
  Check check;
  absl::StatusOr<PluginReply> (*run)(pjrt::Client&);
};
std::span<const PluginProbe> PluginProbes();

struct PluginRequest {
  XlaOptions client;
  size_t probe = 0;
};

inline constexpr const char* kPluginService = "check-plugin";
absl::Status ServePluginProbes(Worker& worker);

// Tries each element type on each device. Only a wrong answer, or the lack of a type that all
// programs need, is an error.
absl::StatusOr<PluginReply> ProbeTypes(pjrt::Client& client);

// Compiles a program, and runs it once from `first_device` on.
absl::StatusOr<std::vector<Literal>> RunOnce(pjrt::Client& client, const pjrt::Program& program,
                                             std::span<const Literal> inputs, int first_device = 0);

// Checks a plug-in's software, as RunChecks does hardware. The plug-in's faults go in the report,
// and an error means that the file is no plug-in.
absl::Status CheckPlugin(const pjrt::Plugin& plugin, const CheckOptions& options,
                         CheckReport& report);

}  // namespace xla_dev::check
