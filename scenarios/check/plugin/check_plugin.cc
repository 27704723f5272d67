
#include "scenarios/check/device/inventory.h"
#include "scenarios/check/plugin/plugin_probes.h"
#include "scenarios/engine/survey.h"
#include "scenarios/worker/worker_process.h"
#include "system/stop_signal.h"

namespace xla_dev::check {
namespace {

constexpr const char* kTellTheMakers =
    "send this report to the plug-in's makers, or try another release";

CheckResult JudgePluginProbe(Check check, const absl::StatusOr<PluginReply>& reply) {
  using enum CheckStatus;
  if (absl::IsUnimplemented(reply.status()))
    return {.id = check, .status = kSkip, .message = Message(reply.status()), .unsettled = true};
  if (!reply.ok())
    return {check,
            kFail,
            Message(reply.status()),
            {"a defect of the plug-in, or of its device", kTellTheMakers}};
  if (!reply->applies)
    return {.id = check, .status = kSkip, .message = reply->message, .applies = false};
  if (reply->warning.empty()) return {check, kPass, reply->message};
  return {check,
          kWarn,
          reply->warning,
          {"the device has no arithmetic for them", "keep them out of your programs"}};
}

// A probe that fails ends its worker, and the next one gets another.
void RunProbes(const XlaOptions& client, const CheckOptions& options, CheckReport& report) {
  const std::span<const PluginProbe> probes = PluginProbes();
  std::unique_ptr<WorkerProcess> worker;
  const auto ask = [&](size_t probe) -> absl::StatusOr<PluginReply> {
    if (!worker) {
      XLA_DEV_ASSIGN_OR_RETURN(worker, WorkerProcess::Start(kPluginService, client.engine));
    }
    return worker->Ask<PluginReply>(PluginRequest{client, probe}, options.timeout);
  };
  for (size_t i = 0; i < probes.size(); ++i) {
    options.progress(static_cast<double>(i) / static_cast<double>(probes.size()),
                     NameOf(probes[i].check));
    const absl::StatusOr<PluginReply> reply = ask(i);
    if (StopSignal() != 0) return;
    if (!reply.ok()) worker.reset();
    report.checks.push_back(JudgePluginProbe(probes[i].check, reply));
  }
  if (!worker) return;
  absl::StatusOr<PluginReply> ended = PluginReply{"its client ends cleanly"};
  if (const absl::Status status = worker->Finish(options.timeout); !status.ok()) ended = status;
  report.checks.push_back(JudgePluginProbe(Check::kPluginRelease, ended));
}

}  // namespace

absl::Status CheckPlugin(const pjrt::Plugin& plugin, const CheckOptions& options,
                         CheckReport& report) {
  const bool all = options.ordinals.empty();
  const Engine engine{.kind = EngineKind::kPlugin, .plugin = plugin};
  const absl::StatusOr<engine::XlaSurvey> survey =
      engine::Surveyor(
          engine, {.ordinals = options.ordinals, .all_devices = all, .timeout = options.timeout})
          .Describe();
  if (absl::IsInvalidArgument(survey.status())) return survey.status();
  RunContext& context = report.context;
  if (survey.ok()) {
    context.platform = survey->description.platform;
    std::ranges::copy(survey->ToFacts(), std::back_inserter(context.settings));
    for (const DeviceDescription& device : survey->ToDeviceList().devices)
      report.AddDevice(DeviceFacts(device));
    report.checks.push_back({Check::kPluginOpen, CheckStatus::kPass, survey->Headline()});
    const int devices = static_cast<int>(report.devices.size());
    if (options.expected_devices)
      report.checks.push_back(JudgeDeviceCount(devices, devices, options));
    RunProbes({engine, all ? 0 : options.ordinals.front(), all ? 0 : 1}, options, report);
  } else if (StopSignal() == 0) {
    context.platform = plugin.name;
    context.settings.emplace_back("plugin_path", plugin.path);
    report.checks.push_back(
        {Check::kPluginOpen,
         CheckStatus::kFail,
         Message(survey.status()),
         {"it lacks its device, its driver or a library, or has the wrong version",
          "mend what the message names"}});
  }
  for (CheckResult& result : report.checks) options.limits.everywhere.ApplyTo(result);
  context.complete = StopSignal() == 0;
  report.not_tested = {"the hardware's health, which check tests without --plugin", "speed",
                       "several processes"};
  return absl::OkStatus();
}

}  // namespace xla_dev::check
