#include <chrono>
#include <cstdlib>

#include "app/check/check_files.h"
#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/publish.h"
#include "scenarios/check/run_checks.h"
#include "scenarios/worker/environment.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {
namespace {

absl::StatusOr<CheckOptions> ParseCheckOptions(const CheckCommand& command) {
  ASSIGN_OR_RETURN(const Request devices, ParseDeviceOptions(command.device));
  CheckOptions options{
      .platform = devices.platform.empty() ? AcceleratorPlatformName() : devices.platform,
      .ordinals = devices.ordinals,
      .rank = Rank::FromEnvironment()};
  options.explain_unusable_platform = [platform = options.platform] {
    return ExplainUnusablePlatform(platform);
  };
  int64_t level = command.duration ? 3 : 1;
  RETURN_IF_ERROR(ParseCountFlag("--level", command.level, 3, level));
  if (command.duration && level != 3)
    return InvalidArgument("--duration is the length of level 3's burn-in");
  options.level = static_cast<int>(level);
  RETURN_IF_ERROR(ParseTimeFlag("--duration", command.duration, options.duration));
  if (options.duration < kSecond)
    return InvalidArgument("--duration must be at least 1s, or no slowdown could show");
  RETURN_IF_ERROR(ParseTimeFlag("--timeout", command.device.timeout, options.timeout));
  int64_t expected = 0;
  RETURN_IF_ERROR(ParseCountFlag("--expect-devices", command.expected_devices, 1024, expected));
  if (expected > 0) options.expected_devices = static_cast<int>(expected);
  if (command.memory_share) {
    const absl::StatusOr<double> share = ParsePercent(*command.memory_share);
    RETURN_IF_ERROR(Annotate(share.status(), "--memory-share"));
    if (*share < 0.01 || *share > 0.95)
      return InvalidArgument("--memory-share must be from 1% to 95%");
    options.memory_share = *share;
  }
  if (command.limits) {
    options.has_limits = true;
    ASSIGN_OR_RETURN(options.limits, ReadLimits(*command.limits));
  }
  return options;
}

absl::StatusOr<CheckReport> BeginReport(const CheckCommand& command, const CheckOptions& options) {
  CheckReport report{.context = DescribeEnvironment(ReadHostResources()), .strict = command.strict};
  RunContext& context = report.context;
  const char* const slurm_name = std::getenv("SLURMD_NODENAME");
  // Under mpirun that variable may be the first node's, passed on to all.
  if (slurm_name != nullptr && options.rank.by_srun) context.host_name = slurm_name;
  context.host_name = command.node_name.value_or(context.host_name);
  if (Trim(context.host_name).empty())
    return InvalidArgument("the node's name is empty; give one with --node-name");
  context.command = command.command_line;
  context.settings = {{"level", int64_t{options.level}}, {"strict", command.strict}};
  if (options.level == 3) context.settings.emplace_back("duration_ns", options.duration);
  if (options.rank.launched) context.settings.emplace_back("rank", int64_t{options.rank.number});
  if (!options.rank.job.empty()) context.settings.emplace_back("job", options.rank.job);
  return report;
}

absl::StatusOr<int> Check(const CheckCommand& command) {
  ASSIGN_OR_RETURN(CheckOptions options, ParseCheckOptions(command));
  ASSIGN_OR_RETURN(CheckReport report, BeginReport(command, options));
  ASSIGN_OR_RETURN(const CheckFiles files,
                   CheckFiles::Choose(command.outs, report.context, options.rank));
  RETURN_IF_ERROR(files.outputs.Check({command.limits.value_or("")}));

  ProgressBar bar(1);
  options.progress = [&](double share, const std::string& activity) { bar.Show(share, activity); };
  const absl::Status status = RunChecks(options, report);
  bar.Clear();
  RETURN_IF_ERROR(status);
  report.finished =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();

  const bool is_empty =
      !report.context.complete && std::ranges::none_of(report.checks, [](const CheckResult& one) {
        return one.status == CheckStatus::kFail || (one.device && one.status != CheckStatus::kSkip);
      });
  if (!is_empty) RETURN_IF_ERROR(files.SetAsideEarlierReports(report));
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

int Run(const CheckCommand& command) { return ExitCodeOf(Check(command)); }

}  // namespace xla_dev
