#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "app/check/check_files.h"
#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/cli/flag_values.h"
#include "app/cli/outputs.h"
#include "app/commands.h"
#include "collectives/clique.h"
#include "scenarios/check/plugin/plugin_probes.h"
#include "scenarios/check/run_checks.h"
#include "scenarios/engine/find_plugin.h"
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
  xla-dev check --passive --oneline --deadline 10s
      For a scheduler: safe beside a job, with a reason to drain the node by.
  xla-dev check --repaired mlx5_3
      Ends that adapter's faults, which are otherwise remembered, after its cable was changed.
  xla-dev check --plugin ./my_plugin.so
      Tells whether a PJRT plug-in keeps the C API's contract, and computes rightly.
  mpirun --map-by ppr:1:node --bind-to none xla-dev check --level 2 --out 'reports/%h-%r-%t.json'
      Writes a report for each node, for xla-dev fleet.
  srun --ntasks-per-node 1 xla-dev check --network --rendezvous /shared/meet --out 'reports/%h-%t.json'
      The same, with each node's share of a test of the network.

A limits file is JSON: {"link_width": 8, "upload_bandwidth": "10 GB/s", "waive": ["numa"]})";

struct CheckFlags {
  // Recording a repair is a passive check too.
  bool is_passive() const { return passive || !repaired.empty(); }

  DeviceOptions device;
  std::optional<std::string> level;
  std::optional<std::string> duration;
  std::optional<std::string> expected_devices;
  std::optional<std::string> limits;
  std::optional<std::string> memory_share;
  std::optional<std::string> node_name;
  std::optional<std::string> sysroot;
  std::optional<std::string> state;
  std::optional<std::string> since;
  std::optional<std::string> deadline;
  ClusterFlags cluster;
  bool network = false;
  bool passive = false;
  bool for_scheduler = false;
  bool one_line = false;
  bool strict = false;
  std::vector<std::string> repaired;
  std::vector<std::string> outs;
  std::vector<std::string> command_line;
};

absl::Status ParseNodeFlags(const CheckFlags& flags, CheckOptions& options) {
  if (flags.device.plugin && (flags.is_passive() || flags.sysroot || flags.state || flags.since))
    return InvalidArgument(
        "--plugin tests software, and goes with neither --passive, --sysroot, --state nor --since");
  if (flags.is_passive() && (flags.level || flags.duration || flags.memory_share))
    return InvalidArgument(
        "{} puts no work on a device, and goes with neither --level, --duration nor "
        "--memory-share",
        flags.passive ? "--passive" : "--repaired");
  if (flags.for_scheduler && !flags.is_passive())
    return InvalidArgument("--for-scheduler goes with --passive");
  if (flags.state && flags.state->empty()) return InvalidArgument("--state takes a file's name");
  if (!flags.repaired.empty() && flags.state == "/dev/null")
    return InvalidArgument("--repaired needs a record, and --state /dev/null keeps none");
  if (flags.is_passive()) options.level = kPassiveLevel;
  if (flags.sysroot) {
    std::error_code error;
    const std::filesystem::path root = std::filesystem::canonical(*flags.sysroot, error);
    if (error) return InvalidArgument("--sysroot {}: {}", Quote(*flags.sysroot), error.message());
    // A wrong folder would read as a machine with nothing to find.
    if (!std::filesystem::is_directory(root, error) ||
        (!std::filesystem::is_empty(root, error) && !std::filesystem::exists(root / "sys", error) &&
         !std::filesystem::exists(root / "dev", error)))
      return InvalidArgument("--sysroot {} is not a folder with sys or dev in it",
                             Quote(*flags.sysroot));
    options.sysroot = root == "/" ? "" : root;
  }
  options.state = flags.state;
  options.repaired = flags.repaired;
  options.for_scheduler = flags.for_scheduler;
  return ParseTimeFlag("--since", flags.since, options.log_age);
}

absl::Status ParseNetworkFlags(const CheckFlags& flags, CheckOptions& options) {
  if (flags.network != flags.cluster.rendezvous.has_value())
    return InvalidArgument("--network and --rendezvous FOLDER go together");
  if (flags.network && (flags.is_passive() || flags.device.plugin))
    return InvalidArgument("--network goes with neither --passive nor --plugin");
  if (flags.network && options.platform != AcceleratorPlatformName() &&
      !collectives::WhyNoLibrary(true).empty())
    return InvalidArgument("--network: {}", collectives::WhyNoLibrary(true));
  options.rendezvous = flags.cluster.rendezvous;
  options.interface = flags.cluster.interface;
  return flags.cluster.Check(options.rank);
}

// A hung device has to be given up in time to say so.
absl::Status ParseTimeLimits(const CheckFlags& flags, CheckOptions& options) {
  if (flags.is_passive()) options.timeout = 10 * kSecond;
  XLA_DEV_RETURN_IF_ERROR(ParseTimeFlag("--timeout", flags.device.timeout, options.timeout));
  options.quick_timeout = options.timeout;
  if (!flags.deadline) return absl::OkStatus();
  Nanos deadline = 0;
  XLA_DEV_RETURN_IF_ERROR(ParseTimeFlag("--deadline", flags.deadline, deadline));
  if (deadline < kSecond) return InvalidArgument("--deadline must be at least 1s");
  if (options.level == 3 && deadline <= options.duration)
    return InvalidArgument("--deadline must be longer than the burn-in, which --duration sets");
  options.quick_timeout =
      std::min(options.timeout, std::max(deadline / 2, flags.is_passive() ? 0 : kSecond));
  options.timeout = std::min(options.timeout, std::max(deadline / 2, 5 * kSecond));
  // The rest is for ending the workers and writing the verdict.
  SetDeadline(deadline - std::min(deadline / 5, kSecond));
  return absl::OkStatus();
}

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
  XLA_DEV_RETURN_IF_ERROR(ParseNodeFlags(flags, options));
  XLA_DEV_RETURN_IF_ERROR(ParseNetworkFlags(flags, options));
  XLA_DEV_RETURN_IF_ERROR(ParseTimeLimits(flags, options));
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

double SecondsSince1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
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
  context.settings = {
      {"level", int64_t{options.level}}, {"strict", flags.strict}, {"started", SecondsSince1970()}};
  if (options.level == 3) context.settings.emplace_back("duration_ns", options.duration);
  if (options.rank.launched) context.settings.emplace_back("rank", int64_t{options.rank.number});
  if (!options.rank.job.empty()) context.settings.emplace_back("job", options.rank.job);
  return report;
}

absl::StatusOr<int> RunCheck(const CheckFlags& flags) {
  XLA_DEV_ASSIGN_OR_RETURN(CheckOptions options, ParseCheckOptions(flags));
  XLA_DEV_ASSIGN_OR_RETURN(CheckReport report, BeginReport(flags, options));
  XLA_DEV_ASSIGN_OR_RETURN(CheckFiles files,
                           CheckFiles::Choose(flags.outs, report.context, options.rank));
  if (options.level == kPassiveLevel) {
    // It only reads, so the ranks of a node have nothing to share out.
    options.rank.on_node = 0;
    options.rank.count_on_node = 1;
  }
  if (!flags.one_line && flags.repaired.empty()) files.outputs.DefaultToFile();
  if (flags.one_line && files.outputs.takes_standard_output())
    return InvalidArgument("--oneline and --out - both need the standard output");
  XLA_DEV_RETURN_IF_ERROR(
      files.outputs.Check({flags.limits.value_or(""), flags.state.value_or("")}));
  if (flags.one_line) files.outputs.Add("-", Format::kOneLine);

  std::optional<pjrt::Plugin> plugin;
  if (flags.device.plugin) {
    const absl::StatusOr<pjrt::Plugin> found = engine::FindPlugin(flags.device.plugin, "");
    if (!found.ok()) return ComplainOfEngine(found.status());
    plugin = *found;
    XLA_DEV_RETURN_IF_ERROR(files.outputs.Check({plugin->path, plugin->file}));
  }

  ProgressBar bar(1);
  std::string last_activity;
  options.progress = [&](double share, const std::string& activity) {
    last_activity = activity;
    if (!flags.one_line) bar.Show(share, activity);
  };
  const absl::Status status =
      plugin ? CheckPlugin(*plugin, options, report) : RunChecks(options, report);
  bar.Clear();
  XLA_DEV_RETURN_IF_ERROR(status);
  if (DeadlineHasCome() && !report.context.complete)
    report.context.settings.emplace_back("deadline_came_during", last_activity);
  report.finished = SecondsSince1970();

  const bool is_empty =
      !report.context.complete && std::ranges::none_of(report.checks, [](const CheckResult& one) {
        return one.status == CheckStatus::kFail || (one.device && one.status != CheckStatus::kSkip);
      });
  if (!is_empty) XLA_DEV_RETURN_IF_ERROR(files.SetAsideEarlierReports(report));
  const bool written =
      Publish({report}, is_empty ? files.outputs.WithoutExistingFiles() : files.outputs,
              [&](Format format) {
                if (format == Format::kOneLine) return RenderOneLine(report);
                return RenderJson(report, format == Format::kJsonLine ? JsonLayout::kOneLine
                                                                      : JsonLayout::kIndented);
              });
  if (StopSignal() != 0 && !DeadlineHasCome()) return kExitSignalBase + StopSignal();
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
          {"--passive", "", &flags->passive,
           "Only read sensors, counters and the kernel's log. Puts no work on a device, so it is "
           "safe beside a job"},
          {"--duration", "TIME", &flags->duration,
           "Run the burn-in for this long, at least 1s; implies level 3 (default: 10m)"},
          {"--network", "", &flags->network,
           "Also run all-reduces between the launcher's nodes, to find a bad node or path"},
          flags->cluster.RendezvousFlag(),
          flags->cluster.InterfaceFlag(),
          {"--expect-devices", "N", &flags->expected_devices,
           "Fail unless exactly N devices are visible"},
          {"--limits", "FILE", &flags->limits,
           "Your own expected values, severities, fabric ports and checks to waive"},
          {"--strict", "", &flags->strict,
           "Also fail on warnings, and on checks that could not be made"},
          {"--memory-share", "N%", &flags->memory_share,
           "How much of the free memory level 2 tests (default: 90%, or 25% on host or beside "
           "other processes)"},
          {"--node-name", "NAME", &flags->node_name,
           "The node's name in the report (default: the host's name)"},
          {"--timeout", "TIME", &flags->device.timeout,
           "Fail a device that makes no progress for this long (default: 1m, or 10s with "
           "--passive)"},
          {"--deadline", "TIME", &flags->deadline,
           "Give a verdict within this time, even if a device hangs"},
          {"--oneline", "", &flags->one_line,
           "Print one line with the cause first, and write no report unless --out asks"},
          {"--since", "TIME", &flags->since,
           "Count only this much of the kernel's log (default: since boot)"},
          {"--sysroot", "FOLDER", &flags->sysroot, "Read sys/ and dev/kmsg from this folder"},
          {"--state", "FILE", &flags->state,
           "The node's record of faults (default: in /var/lib/xla-dev for root, and otherwise in "
           "~/.local/state/xla-dev)"},
          {"--repaired", "PART", &flags->repaired,
           "Record the repair of one part, such as cuda:1, a PCI address or mlx5_0, and check the "
           "node passively"},
          {"--for-scheduler", "", &flags->for_scheduler,
           "With --passive: pass a node that has no GPU, and fail one whose driver misses a GPU on "
           "its bus"},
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
      [flags] { return RunCheck(*flags); }};
}

}  // namespace xla_dev::check
