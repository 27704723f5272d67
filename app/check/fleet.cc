#include <ctime>

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/flag_values.h"
#include "app/cli/publish.h"
#include "reports/check/fleet/fleet_report.h"
#include "reports/check/fleet/host_list.h"
#include "reports/formats/text.h"
#include "scenarios/worker/environment.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

absl::StatusOr<Outputs> ChooseFleetOutputs(const FleetCommand& command) {
  Outputs outputs("fleet");
  RETURN_IF_ERROR(outputs.AddByExtension(command.outs));
  if (command.bad_hosts) outputs.Add("-", Format::kHostList);
  if (command.write_limits) outputs.Add(*command.write_limits, Format::kLimits);
  std::vector<std::string> inputs = command.reports;
  inputs.push_back(command.hosts.value_or(""));
  RETURN_IF_ERROR(outputs.Check(inputs));
  return outputs;
}

absl::StatusOr<int> RunFleet(const FleetCommand& command) {
  ASSIGN_OR_RETURN(const Outputs outputs, ChooseFleetOutputs(command));
  Nanos max_age = Nanos{7} * 86'400 * kSecond;
  RETURN_IF_ERROR(ParseTimeFlag("--max-age", command.max_age, max_age));
  std::vector<std::string> expected;
  if (command.hosts) {
    ASSIGN_OR_RETURN(expected, ReadHostList(*command.hosts));
  }
  std::vector<std::string> not_reports;
  for (const std::optional<std::string>& path : {command.hosts, command.write_limits}) {
    if (path) not_reports.push_back(*path);
  }
  ASSIGN_OR_RETURN(NodeReports read, ReadNodeReports(command.reports, not_reports));
  RETURN_IF_ERROR(outputs.Check(read.files));
  const Fleet fleet = MergeReports(read.reports, std::time(nullptr));
  FleetReport report = JudgeFleet(read, fleet, expected, max_age);
  report.context = DescribeEnvironment(ReadHostResources());
  report.context.command = command.command_line;
  report.context.complete = true;

  std::vector<Limits::Section> limits;
  if (command.write_limits) {
    limits = DeriveLimits(GroupHardware(fleet), report.Unhealthy());
    if (limits.empty()) {
      return InvalidArgument(
          "--write-limits needs three healthy devices of one kind, checked at level 2 or 3");
    }
    ASSIGN_OR_RETURN(limits, MergeIntoLimitsFile(*command.write_limits, std::move(limits)));
  }

  if (command.bad_hosts) PrintError(RenderText(MakeDocument(report), /*colour=*/false));
  const bool written = Publish({report}, outputs, [&](Format format) {
    if (format == Format::kHostList)
      return report.bad_hosts.empty() ? "" : Join(report.bad_hosts, ",") + "\n";
    return format == Format::kLimits ? RenderLimits(limits) : RenderJson(report);
  });
  return ExitCodeOf(report.verdict(), written);
}

}  // namespace

int Run(const FleetCommand& command) {
  ReleaseStopSignals();
  return ExitCodeOf(RunFleet(command));
}

}  // namespace xla_dev
