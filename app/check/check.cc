#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "app/check/check_files.h"
#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/cli/flag_values.h"
#include "app/cli/publish.h"
#include "app/commands.h"
#include "scenarios/check/plugin/check_plugin.h"
#include "scenarios/check/run_checks.h"
#include "scenarios/plugin/find_plugin.h"
#include "scenarios/worker/environment.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::check {
namespace {

constexpr const char* kCheckExamples = R"(Examples:
  xla-dev check
      Looks at every GPU for a few seconds.
  xla-dev check --level 3 --strict --expect-devices 8
      Accepts a new machine, or says which card to send back.
  xla-dev check --plugin ./my_plugin.so
      Tells whether a PJRT plug-in keeps the C API's contract, and computes rightly.
  mpirun --map-by ppr:1:node --bind-to none xla-dev check --level 2 --out 'reports/%h-%r-%t.json'
      Writes a report for each node, for xla-dev fleet.

A limits file is JSON: {"link_width": 8, "upload_bandwidth": "10 GB/s", "waive": ["numa"]})";

struct CheckFlags {
  DeviceOptions device;
  std::optional<std::string> level;
  std::optional<std::string> duration;
  std::optional<std::string> expected_devices;
  std::optional<std::string> limits;
  std::optional<std::string> memory_share;
  std::optional<std::string> node_name;
  bool strict = false;
  std::vector<std::string> outs;
  std::vector<std::string> command_line;
};

absl::StatusOr<CheckOptions> ParseCheckOptions(const CheckFlags& flags) {
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceRequest devices, ParseDeviceOptions(flags.device));
  CheckOptions options{
      .platform = devices.platform.empty() ? AcceleratorPlatformName() : devices.platform,
      .ordinals = devices.ordinals,
      .rank = Rank::FromEnvironment()};
  options.explain_unusable_platform = [platform = options.platform] {
    return ExplainUnusablePlatform(platform);
  };
  if (flags.device.plugin &&
      (flags.level.value_or("1") != "1" || flags.duration || flags.memory_share))
    return InvalidArgument(
        "--plugin tests software, and goes with neither --level, --duration nor --memory-share");
  if (flags.device.plugin && devices.ordinals.size() > 1)
    return InvalidArgument("with --plugin, --device takes one number or the word all");
  int64_t level = flags.duration ? 3 : 1;
  XLA_DEV_RETURN_IF_ERROR(ParseCountFlag("--level", flags.level, 3, level));
  if (flags.duration && level != 3)
    return InvalidArgument("--duration is the length of level 3's burn-in");
  options.level = static_cast<int>(level);
  XLA_DEV_RETURN_IF_ERROR(ParseTimeFlag("--duration", flags.duration, options.duration));
  if (options.duration < kSecond)
    return InvalidArgument("--duration must be at least 1s, or no slowdown could show");
  XLA_DEV_RETURN_IF_ERROR(ParseTimeFlag("--timeout", flags.device.timeout, options.timeout));
  int64_t expected = 0;
  XLA_DEV_RETURN_IF_ERROR(
      ParseCountFlag("--expect-devices", flags.expected_devices, 1024, expected));
  if (expected > 0) options.expected_devices = static_cast<int>(expected);
  if (flags.memory_share) {
    const absl::StatusOr<double> share = ParsePercent(*flags.memory_share);
    XLA_DEV_RETURN_IF_ERROR(Annotate(share.status(), "--memory-share"));
    if (*share < 0.01 || *share > 0.95)
      return InvalidArgument("--memory-share must be from 1% to 95%");
    options.memory_share = *share;
  }
  if (flags.limits) {
    options.has_limits = true;
    XLA_DEV_ASSIGN_OR_RETURN(options.limits, ReadLimits(*flags.limits));
  }
  return options;
}

absl::StatusOr<CheckReport> BeginReport(const CheckFlags& flags, const CheckOptions& options) {
  CheckReport report{.context = DescribeEnvironment(ReadHostResources()), .strict = flags.strict};
  RunContext& context = report.context;
  const char* const slurm_name = std::getenv("SLURMD_NODENAME");
  // Under mpirun that variable may be the first node's, passed on to all.
  if (slurm_name != nullptr && options.rank.by_srun) context.host_name = slurm_name;
  context.host_name = flags.node_name.value_or(context.host_name);
  if (Trim(context.host_name).empty())
    return InvalidArgument("the node's name is empty; give one with --node-name");
  context.command = flags.command_line;
  context.settings = {{"level", int64_t{options.level}}, {"strict", flags.strict}};
  if (options.level == 3) context.settings.emplace_back("duration_ns", options.duration);
  if (options.rank.launched) context.settings.emplace_back("rank", int64_t{options.rank.number});
  if (!options.rank.job.empty()) context.settings.emplace_back("job", options.rank.job);
  return report;
}

absl::StatusOr<int> Check(const CheckFlags& flags) {
  XLA_DEV_ASSIGN_OR_RETURN(CheckOptions options, ParseCheckOptions(flags));
  XLA_DEV_ASSIGN_OR_RETURN(CheckReport report, BeginReport(flags, options));
  XLA_DEV_ASSIGN_OR_RETURN(const CheckFiles files,
                           CheckFiles::Choose(flags.outs, report.context, options.rank));
  XLA_DEV_RETURN_IF_ERROR(files.outputs.Check({flags.limits.value_or("")}));

  std::optional<pjrt::Plugin> plugin;
  if (flags.device.plugin) {
    const absl::StatusOr<pjrt::Plugin> found = plugin::FindPlugin(flags.device.plugin, "");
    if (!found.ok()) return ComplainOfPlugin(found.status());
    plugin = *found;
  }

  ProgressBar bar(1);
  options.progress = [&](double share, const std::string& activity) { bar.Show(share, activity); };
  const absl::Status status =
      plugin ? CheckPlugin(*plugin, options, report) : RunChecks(options, report);
  bar.Clear();
  XLA_DEV_RETURN_IF_ERROR(status);
  report.finished =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();

  const bool is_empty =
      !report.context.complete && std::ranges::none_of(report.checks, [](const CheckResult& one) {
        return one.status == CheckStatus::kFail || (one.device && one.status != CheckStatus::kSkip);
      });
  if (!is_empty) XLA_DEV_RETURN_IF_ERROR(files.SetAsideEarlierReports(report));
  const bool written =
      Publish({report}, is_empty ? files.outputs.WithoutExistingFiles() : files.outputs,
              [&](Format format) {
                return RenderJson(report, format == Format::kJsonLine ? JsonLayout::kOneLine
                                                                      : JsonLayout::kIndented);
              });
  if (StopSignal() != 0) return kExitSignalBase + StopSignal();
  return ExitCodeOf(report.verdict(), written);
}

}  // namespace

Command CheckCommand(const Arguments& arguments) {
  const auto flags = std::make_shared<CheckFlags>(CheckFlags{.command_line = arguments});
  return {
      "check",
      "Tell whether this machine's devices are sound",
      {
          {"--level", "1|2|3", &flags->level,
           "1 (the default) checks health and correctness, in seconds. 2 adds memory, links and "
           "speeds, in about a minute. 3 adds a burn-in"},
          {"--duration", "TIME", &flags->duration,
           "Run the burn-in for this long, at least 1s; implies level 3 (default: 10m)"},
          {"--expect-devices", "N", &flags->expected_devices,
           "Fail unless exactly N devices are visible"},
          {"--limits", "FILE", &flags->limits, "Your own expected values, and checks to waive"},
          {"--strict", "", &flags->strict,
           "Also fail on warnings, and on checks that could not be made"},
          {"--memory-share", "N%", &flags->memory_share,
           "How much of the free memory level 2 tests (default: 90%, or 25% on host or beside "
           "other processes)"},
          {"--node-name", "NAME", &flags->node_name,
           "The node's name in the report (default: the host's name)"},
          {"--timeout", "TIME", &flags->device.timeout,
           "Fail a device that makes no progress for this long (default: 1m)"},
          {"--platform", "host|cuda", &flags->device.platform,
           "What to check (default: cuda, and then finding no GPU is a failure)"},
          PluginFlag(
              flags->device,
              "Check this PJRT plug-in against the C API and known answers, and not the hardware"),
          DevicesFlag(flags->device, "all"),
          OutFlag(flags->outs, std::string(". %h is the node's name, %r the rank and %t the time") +
                                   kTimeStampedByDefault),
      },
      kCheckExamples,
      [flags] { return Check(*flags); }};
}

}  // namespace xla_dev::check
