#include <ctime>

#include "app/cli/console.h"
#include "app/cli/flag_values.h"
#include "app/cli/outputs.h"
#include "app/commands.h"
#include "reports/check/fleet/fleet_report.h"
#include "reports/check/fleet/host_list.h"
#include "reports/formats/text.h"
#include "scenarios/worker/environment.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

constexpr const char* kFleetExamples = R"(Examples:
  xla-dev fleet reports/ --hosts hosts.txt
      Names the hosts that failed, stand out or are missing.
  xla-dev fleet reports/ --write-limits measured.json
      Saves the healthy devices' figures, for xla-dev check --limits.)";

struct FleetFlags {
  std::vector<std::string> reports;
  std::optional<std::string> hosts;
  Nanos max_age = Nanos{7} * 86'400 * kSecond;
  bool bad_hosts = false;
  bool check_again = false;
  std::optional<std::string> write_limits;
  std::vector<std::string> outs;
  std::vector<std::string> command_line;
};

absl::StatusOr<Outputs> ChooseFleetOutputs(const FleetFlags& flags) {
  Outputs outputs(kFleetKind);
  XLA_DEV_RETURN_IF_ERROR(outputs.AddByExtension(flags.outs));
  if (flags.bad_hosts || flags.check_again) outputs.Add("-", Format::kHostList);
  if (flags.write_limits) outputs.Add(*flags.write_limits, Format::kLimits);
  std::vector<std::string> inputs = flags.reports;
  inputs.push_back(flags.hosts.value_or(""));
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(inputs));
  return outputs;
}

absl::StatusOr<int> RunFleet(const FleetFlags& flags) {
  ReleaseStopSignals();
  XLA_DEV_ASSIGN_OR_RETURN(const Outputs outputs, ChooseFleetOutputs(flags));
  std::vector<std::string> expected;
  if (flags.hosts) {
    XLA_DEV_ASSIGN_OR_RETURN(expected, ReadHostList(*flags.hosts));
  }
  std::vector<std::string> not_reports;
  for (const std::optional<std::string>& path : {flags.hosts, flags.write_limits}) {
    if (path) not_reports.push_back(*path);
  }
  XLA_DEV_ASSIGN_OR_RETURN(NodeReports read, ReadNodeReports(flags.reports, not_reports));
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(read.files));
  const Fleet fleet = MergeReports(read.reports, std::time(nullptr));
  FleetReport report = JudgeFleet(read, fleet, expected, flags.max_age);
  report.context = DescribeRun(kFleetKind, flags.command_line);

  std::vector<Limits::Section> limits;
  if (flags.write_limits) {
    limits = DeriveLimits(fleet, report.Unhealthy());
    if (limits.empty()) {
      return InvalidArgument(
          "--write-limits needs three healthy devices of one kind, checked at level 2 or 3");
    }
    XLA_DEV_ASSIGN_OR_RETURN(limits, MergeIntoLimitsFile(*flags.write_limits, std::move(limits)));
  }

  const std::vector<std::string>& listed = flags.bad_hosts ? report.bad_hosts : report.check_again;
  if (flags.bad_hosts || flags.check_again)
    PrintError(RenderText(MakeDocument(report), /*colour=*/false));
  return Publish({report}, outputs, [&](Format format) {
    if (format == Format::kLimits) return RenderLimits(limits);
    return listed.empty() ? "" : Join(listed, ",") + "\n";
  });
}

}  // namespace

Command FleetCommand(const Arguments& arguments) {
  const auto flags = std::make_shared<FleetFlags>(FleetFlags{.command_line = arguments});
  return {"fleet",
          "Find the bad machines among many, from their reports",
          {
              {"reports", "PATH", &flags->reports,
               "Reports of check, folders of them, or logs that hold them", /*required=*/true},
              {"--hosts", "FILE", &flags->hosts, "A list of the hosts that should have reported"},
              {"--max-age", "TIME", TimeSpan(&flags->max_age),
               "How much older than the newest report a host's may be (default: 7d)"},
              {"--bad-hosts", "", &flags->bad_hosts,
               "Print only the bad hosts, as scontrol takes them"},
              Flag{"--check-again", "", &flags->check_again,
                   "Print only the hosts that are unsettled, and not known to be bad"}
                  .Excluding({"--bad-hosts"}),
              {"--write-limits", "FILE", &flags->write_limits,
               "Save the figures of the healthy devices and ports, for check --limits"},
              OutFlag(flags->outs),
          },
          kFleetExamples,
          [flags] { return RunFleet(*flags); }};
}

}  // namespace xla_dev::check
