#include "scenarios/plugin/survey.h"

#include <algorithm>
#include <cstdlib>

#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::plugin {

std::string PluginSurvey::CompilerName() const {
  return fmt::format("{} plug-in {:08x}", description.platform, checksum);
}

std::string PluginSurvey::Headline() const {
  std::vector<std::string> parts = {Printable(plugin.path), "PJRT " + description.api_version};
  if (!description.stablehlo_version.empty())
    parts.push_back("StableHLO " + description.stablehlo_version);
  return fmt::format("{}  {}", CompilerName(), Join(parts, " · "));
}

Facts PluginSurvey::ToFacts() const {
  const char* const xla_flags = std::getenv("XLA_FLAGS");
  return {{"plugin", CompilerName()},
          {"plugin_path", plugin.path},
          {"plugin_version", description.platform_version},
          {"pjrt_version", description.api_version},
          {"stablehlo_version", description.stablehlo_version},
          {"xla_flags", std::string(xla_flags == nullptr ? "" : xla_flags)}};
}

DeviceList PluginSurvey::ToDeviceList() const {
  DeviceList list{.platform = description.platform,
                  .devices = description.devices,
                  .visible = static_cast<int>(description.devices.size())};
  for (DeviceDescription& device : list.devices) device.compiler = CompilerName();
  return list;
}

pjrt::ClientOptions Surveyor::ClientFor(int devices) const {
  return {plugin_, devices_.ordinals.empty() ? 0 : devices_.ordinals.front(), devices};
}

absl::StatusOr<SurveyReply> Surveyor::Ask(const SurveyRequest& request, Nanos timeout) {
  if (!worker_) {
    XLA_DEV_ASSIGN_OR_RETURN(worker_, WorkerProcess::Start(kSurveyService, kOnPlugin));
  }
  absl::StatusOr<SurveyReply> reply = worker_->Ask<SurveyReply>(request, timeout);
  if (!reply.ok()) worker_.reset();
  return reply;
}

absl::StatusOr<PluginSurvey> Surveyor::DescribePlugin() {
  const std::vector<int>& wanted = devices_.ordinals;
  const bool several = devices_.all_devices || wanted.size() > 1;
  absl::StatusOr<SurveyReply> reply = Ask(
      {.client = several ? pjrt::ClientOptions{plugin_, 0, 0} : ClientFor(1)}, devices_.timeout);
  if (absl::IsAborted(reply.status()) || absl::IsDeadlineExceeded(reply.status()))
    return Annotate(reply.status(), "opening the plug-in " + Printable(plugin_.path));
  XLA_DEV_RETURN_IF_ERROR(reply.status());
  reply->plugin.plugin = plugin_;
  std::vector<DeviceDescription>& devices = reply->plugin.description.devices;
  if (wanted.size() <= 1) return reply->plugin;
  const std::vector<DeviceDescription> all = std::exchange(devices, {});
  for (const int ordinal : wanted) {
    if (ordinal >= std::ssize(all))
      return NotFound("the plug-in has {}, so no {}", FormatCount(all.size(), "device"), ordinal);
    devices.push_back(all[ordinal]);
  }
  return reply->plugin;
}

absl::Status Surveyor::CheckFlags(const pjrt::Flags& flags) {
  return Ask({SurveyRequest::Subject::kFlags, ClientFor(1), flags}, devices_.timeout).status();
}

absl::StatusOr<ProgramSurvey> Surveyor::TryProgram(const ProgramSource& source, Nanos timeout) {
  XLA_DEV_ASSIGN_OR_RETURN(
      const SurveyReply reply,
      Ask({SurveyRequest::Subject::kProgram, ClientFor(source.program.devices()), {}, source},
          timeout));
  return reply.program;
}

absl::StatusOr<Peaks> Surveyor::MeasurePeaks() {
  XLA_DEV_ASSIGN_OR_RETURN(const SurveyReply reply,
                           Ask({SurveyRequest::Subject::kPeaks, ClientFor(1)}, devices_.timeout));
  return reply.peaks;
}

}  // namespace xla_dev::plugin
