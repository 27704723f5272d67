#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "app/check/program_options.h"
#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/cli/flag_values.h"
#include "app/cli/outputs.h"
#include "app/cli/rank_outputs.h"
#include "app/commands.h"
#include "collectives/clique.h"
#include "scenarios/check/plugin/plugin_probes.h"
#include "scenarios/check/run_checks.h"
#include "scenarios/engine/choose_engine.h"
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
  xla-dev check --program step/train_step --duration 5m
      Finds the card that computes your own step wrongly, or slowly.
  xla-dev check --passive --oneline --deadline 10s
      For a scheduler: it is safe beside a job, and prints the reason to drain the node.
  xla-dev check --repaired mlx5_3
      Clears that adapter's recorded faults, after its cable was changed.
  xla-dev check --plugin ./my_plugin.so
      Tells whether a PJRT plug-in keeps the C API's contract, and computes rightly.
  mpirun --map-by ppr:1:node --bind-to none xla-dev check --level 2 --out 'reports/%h-%r-%t.json'
      Writes a report for each node, for xla-dev fleet.
  srun --ntasks-per-node 1 xla-dev check --network --rendezvous /shared/meet --out 'reports/%h-%t.json'
      The same, with each node's share of a test of the network.

A limits file is JSON: {"link_width": 8, "upload_bandwidth": "10 GB/s", "waive": ["numa"]})";

// `options` has the flags that stand alone. The others depend on each other.
struct CheckFlags {
  // Recording a repair is a passive check too.
  bool is_passive() const { return passive || options.records_repair(); }

  CheckOptions options;
  DeviceOptions device;
  ClusterFlags cluster;
  std::optional<int> level;
  std::optional<Nanos> duration;
  std::optional<Nanos> deadline;
  std::optional<std::string> program;
  std::optional<int> steps;
  std::optional<std::string> limits;
  std::optional<std::string> node_name;
  bool network = false;
  bool passive = false;
  bool one_line = false;
  bool strict = false;
  std::vector<std::string> outs;
  std::vector<std::string> command_line;
};

absl::StatusOr<std::string> ParseSysroot(const std::string& path) {
  std::error_code error;
  const std::filesystem::path root = std::filesystem::canonical(path, error);
  if (error) return InvalidArgument("{}: {}", Quote(path), error.message());
  // A wrong folder would read as a machine with nothing to find.
  if (!std::filesystem::is_directory(root, error) ||
      (!std::filesystem::is_empty(root, error) && !std::filesystem::exists(root / "sys", error) &&
       !std::filesystem::exists(root / "dev", error)))
    return InvalidArgument("{} is not a folder with sys or dev in it", Quote(path));
  return root == "/" ? "" : root.string();
}

absl::StatusOr<double> ParseMemoryShare(const std::string& text) {
  XLA_DEV_ASSIGN_OR_RETURN(const double share, ParsePercent(text));
  if (share < 0.01 || share > 0.95) return InvalidArgument("it must be from 1% to 95%");
  return share;
}

// The rules that depend on a flag's value. The others are in the table of flags.
absl::Status CheckValues(const CheckFlags& flags, const CheckOptions& options) {
  const bool tests_plugin = flags.device.plugin && !flags.program;
  if (tests_plugin && (flags.duration || options.memory_share || flags.network ||
                       !options.sysroot.empty() || options.state || options.log_age > 0))
    return InvalidArgument(
        "without --program, --plugin excludes --duration, --memory-share, --network, --sysroot, "
        "--state and --since");
  if (tests_plugin && options.level != 1)
    return InvalidArgument(
        "--plugin tests software and not hardware, so it cannot be used with --level 2 or 3");
  if (tests_plugin && options.ordinals.size() > 1)
    return InvalidArgument("with --plugin, --device takes one number or the word all");
  if (flags.duration && options.level != 3 && !flags.program)
    return InvalidArgument("--duration is the length of level 3's burn-in, or of --program");
  if (options.duration < kSecond)
    return InvalidArgument("--duration must be at least 1s, or no slowdown could show");
  if (flags.deadline && *flags.deadline < kSecond)
    return InvalidArgument("--deadline must be at least 1s");
  if (flags.deadline && options.level == 3 && *flags.deadline <= options.duration)
    return InvalidArgument("--deadline must be longer than the burn-in, which --duration sets");
  if (flags.deadline && options.replay && *flags.deadline <= options.replay->duration)
    return InvalidArgument(
        "--deadline must be longer than the program runs, which --duration sets");
  if (options.for_scheduler && !flags.is_passive())
    return InvalidArgument("--for-scheduler goes with --passive");
  if (options.state == "") return InvalidArgument("--state takes a file's name");
  if (options.records_repair() && options.state == "/dev/null")
    return InvalidArgument("a repair needs a record, and --state /dev/null keeps none");
  if (flags.network && options.platform != AcceleratorPlatformName() &&
      !collectives::WhyNoLibrary(true).empty())
    return InvalidArgument("--network: {}", collectives::WhyNoLibrary(true));
  return flags.cluster.Check(options.rank);
}

// A hung device has to be given up in time to say so.
void SetTimeLimits(const CheckFlags& flags, CheckOptions& options) {
  options.timeout =
      flags.device.timeout.value_or(flags.is_passive() ? 10 * kSecond : options.timeout);
  options.quick_timeout = options.timeout;
  if (!flags.deadline) return;
  const Nanos deadline = *flags.deadline;
  options.quick_timeout =
      std::min(options.timeout, std::max(deadline / 2, flags.is_passive() ? 0 : kSecond));
  options.timeout = std::min(options.timeout, std::max(deadline / 2, 5 * kSecond));
  // The rest of the time is for ending the workers and writing the verdict.
  SetDeadline(deadline - std::min(deadline / 5, kSecond));
}

absl::StatusOr<CheckOptions> CompleteOptions(const CheckFlags& flags) {
  CheckOptions options = flags.options;
  const DeviceRequest& devices = flags.device.devices;
  options.platform = devices.platform.empty() ? AcceleratorPlatformName() : devices.platform;
  options.explain_unusable_platform = [platform = options.platform] {
    return ExplainUnusablePlatform(platform);
  };
  options.ordinals = devices.ordinals;
  options.level = flags.is_passive()
                      ? kPassiveLevel
                      : flags.level.value_or(flags.duration && !flags.program ? 3 : 1);
  options.duration = flags.duration.value_or(options.duration);
  if (flags.program) {
    ReplayOptions& replay = options.replay.emplace(ReplayOptions{*flags.program});
    replay.duration = flags.duration.value_or(replay.duration);
    replay.steps = flags.steps.value_or(replay.steps);
  }
  options.rank = Rank::FromEnvironment();
  options.rendezvous = flags.cluster.rendezvous;
  options.interface = flags.cluster.interface;
  XLA_DEV_RETURN_IF_ERROR(CheckValues(flags, options));
  SetTimeLimits(flags, options);
  if (flags.limits) {
    options.has_limits = true;
    XLA_DEV_ASSIGN_OR_RETURN(options.limits, ReadLimits(*flags.limits));
  }
  return options;
}

bool KnowsMore(const CheckReport& earlier, const CheckReport& report) {
  const auto fails_again = [&](const CheckResult& check) {
    return !check.Fails(earlier.strict) ||
           std::ranges::any_of(report.checks, [&](const CheckResult& now) {
             return now.id == check.id && now.device == check.device && now.Fails(report.strict);
           });
  };
  return earlier.level > report.level || earlier.devices.size() > report.devices.size() ||
         !earlier.context.complete || !std::ranges::all_of(earlier.checks, fails_again);
}

// An earlier report of the node that knows more than `report` gets its date in its name, so that
// `fleet` still sees it.
absl::Status SetAsideEarlierReports(const RankOutputs& files, const CheckReport& report) {
  for (const std::string& path : files.of_node) {
    std::error_code error;
    if (!std::filesystem::is_regular_file(path, error)) continue;
    const absl::StatusOr<StoredReports> stored = ReadReports({path}, /*keeps_json=*/false);
    const auto* const earlier =
        stored.ok() ? std::get_if<CheckReport>(&stored->reports[0].body) : nullptr;
    if (earlier == nullptr || !KnowsMore(*earlier, report)) continue;
    const std::string stem = std::filesystem::path(path).replace_extension();
    const std::string aside =
        UnusedPath(stem + "-" + SafeInFileName(TimeStamp(earlier->context.date)));
    std::filesystem::copy_file(path, aside, error);
    if (error)
      return InvalidArgument("cannot keep the earlier report as {}: {}", Quote(aside),
                             error.message());
  }
  return absl::OkStatus();
}

double SecondsSince1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

absl::StatusOr<CheckReport> BeginReport(const CheckFlags& flags, const CheckOptions& options) {
  CheckReport report{.context = DescribeRun(kCheckKind, flags.command_line),
                     .strict = flags.strict};
  RunContext& context = report.context;
  const char* const slurm_name = std::getenv("SLURMD_NODENAME");
  // Under mpirun that variable may be the first node's, passed on to all.
  if (slurm_name != nullptr && options.rank.by_srun) context.host_name = slurm_name;
  context.host_name = flags.node_name.value_or(context.host_name);
  if (Trim(context.host_name).empty())
    return InvalidArgument("the node's name is empty; give one with --node-name");
  context.settings = {
      {"level", int64_t{options.level}}, {"strict", flags.strict}, {"started", SecondsSince1970()}};
  if (options.level == 3) context.settings.emplace_back("duration_ns", options.duration);
  if (const std::optional<ReplayOptions>& replay = options.replay) {
    context.settings.insert(context.settings.end(), {{"program", replay->label},
                                                     {"program_steps", int64_t{replay->steps}},
                                                     {"program_duration_ns", replay->duration}});
  }
  if (options.rank.launched) context.settings.emplace_back("rank", int64_t{options.rank.number});
  if (!options.rank.job.empty()) context.settings.emplace_back("job", options.rank.job);
  return report;
}

absl::StatusOr<int> RunCheck(const CheckFlags& flags) {
  XLA_DEV_ASSIGN_OR_RETURN(CheckOptions options, CompleteOptions(flags));
  XLA_DEV_ASSIGN_OR_RETURN(CheckReport report, BeginReport(flags, options));
  XLA_DEV_ASSIGN_OR_RETURN(RankOutputs files,
                           RankOutputs::Choose(flags.outs, report.context, options.rank));
  if (options.level == kPassiveLevel) {
    // A passive check only reads, so the ranks of a node have nothing to share out.
    options.rank.on_node = 0;
    options.rank.count_on_node = 1;
  }
  if (!flags.one_line && !options.records_repair()) files.outputs.DefaultToFile();
  if (flags.one_line && files.outputs.takes_standard_output())
    return InvalidArgument("--oneline and --out - both need the standard output");
  XLA_DEV_RETURN_IF_ERROR(
      files.outputs.Check({flags.limits.value_or(""), options.state.value_or("")}));
  if (flags.one_line) files.outputs.Add("-", Format::kOneLine);

  std::optional<pjrt::Plugin> plugin;
  if (flags.program) {
    const absl::StatusOr<std::vector<std::string>> read = ChooseProgram(flags.device, options);
    if (!read.ok()) return ComplainOfEngine(read.status());
    XLA_DEV_RETURN_IF_ERROR(files.outputs.Check(*read));
  } else if (flags.device.plugin) {
    const absl::StatusOr<pjrt::Plugin> found = engine::FindPlugin(flags.device.plugin, "");
    if (!found.ok()) return ComplainOfEngine(found.status());
    plugin = *found;
    XLA_DEV_RETURN_IF_ERROR(files.outputs.Check({plugin->path, plugin->file}));
  }

  ProgressBar bar;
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
  report.context.finished = SecondsSince1970();

  if (!report.program_error.empty())
    Complain(fmt::format("no device can run {}, so none is blamed: {}", Quote(*flags.program),
                         report.program_error),
             kExitUsage);
  const bool is_empty =
      !report.context.complete && std::ranges::none_of(report.checks, [](const CheckResult& one) {
        return one.status == CheckStatus::kFail || (one.device && one.status != CheckStatus::kSkip);
      });
  if (!is_empty) XLA_DEV_RETURN_IF_ERROR(SetAsideEarlierReports(files, report));
  return Publish({report}, is_empty ? files.outputs.WithoutExistingFiles() : files.outputs,
                 [&](Format format) {
                   return format == Format::kOneLine ? RenderOneLine(report)
                                                     : RenderJsonLine(report);
                 });
}

}  // namespace

Command CheckCommand(const Arguments& arguments) {
  const auto flags = std::make_shared<CheckFlags>(CheckFlags{.command_line = arguments});
  CheckOptions& options = flags->options;
  const std::vector<std::string> active_flags = {"--level",   "--duration", "--memory-share",
                                                 "--network", "--plugin",   "--program"};
  return {
      "check",
      "Tell whether this machine's devices are sound",
      {
          {"--level", "1|2|3", Count(&flags->level, 3),
           "1 (the default) checks health and correctness, in seconds. 2 adds memory, links and "
           "speeds, in about a minute. 3 adds a burn-in"},
          Flag{"--passive", "", &flags->passive,
               "Only read sensors, counters and the kernel's log. Puts no work on a device, so it "
               "is safe beside a job"}
              .Excluding(active_flags),
          {"--duration", "TIME", TimeSpan(&flags->duration),
           "Run the burn-in or the program for this long, at least 1s. Without --program, it "
           "implies level 3 (default: 10m, and 1m for a program)"},
          Flag{"--program", "FILE|FOLDER|builtin", &flags->program,
               "Also run your saved step, or a built-in one, on every device, and compare every "
               "bit of its results and its speed"}
              .OnlyOnce("a check runs one"),
          Flag{"--steps", "N", Count(&flags->steps, 1000),
               "How many steps the program takes before it starts again from the same inputs "
               "(default: 50)"}
              .Needing("--program"),
          flags->device
              .PythonFlag(
                  "Run the program with this Python's JAX (default: python3, if it has JAX)")
              .Needing("--program"),
          Flag{"--network", "", &flags->network,
               "Also run all-reduces between the launcher's nodes, to find a bad node or path"}
              .Needing("--rendezvous"),
          flags->cluster.RendezvousFlag().Needing("--network"),
          flags->cluster.InterfaceFlag(),
          {"--expect-devices", "N", Count(&options.expected_devices, 1024),
           "Fail unless exactly N devices are visible"},
          {"--limits", "FILE", &flags->limits,
           "Your own expected values, severities, fabric ports and checks to waive"},
          {"--strict", "", &flags->strict,
           "Also fail on warnings, and on checks that could not be made"},
          {"--memory-share", "N%", Parsed(&options.memory_share, ParseMemoryShare),
           "How much of the free memory level 2 tests (default: 90%, or 25% on host or beside "
           "other processes)"},
          {"--node-name", "NAME", &flags->node_name,
           "The node's name in the report (default: the host's name)"},
          flags->device.TimeoutFlag(
              "Fail a device that makes no progress for this long (default: 1m, or 10s with "
              "--passive)"),
          {"--deadline", "TIME", TimeSpan(&flags->deadline),
           "Give a verdict within this time, even if a device hangs"},
          {"--oneline", "", &flags->one_line,
           "Print one line with the cause first, and write no report unless --out asks"},
          {"--since", "TIME", TimeSpan(&options.log_age),
           "Read only this much of the kernel's log (default: since boot)"},
          {"--sysroot", "FOLDER", Parsed(&options.sysroot, ParseSysroot),
           "Read sys/ and dev/kmsg from this folder"},
          {"--state", "FILE", &options.state,
           "The node's record of faults (default: in /var/lib/xla-dev for root, and otherwise in "
           "~/.local/state/xla-dev)"},
          Flag{"--repaired", "PART", &options.repaired,
               "Record the repair of one part, such as cuda:1, a PCI address or mlx5_0, and check "
               "the node passively"}
              .Excluding(active_flags),
          Flag{"--accept", "PART", &options.accepted,
               "Like --repaired, for a part that is gone, down or slower by design"}
              .Excluding(active_flags),
          {"--for-scheduler", "", &options.for_scheduler,
           "With --passive: pass a node that has no GPU, and fail one whose driver misses a GPU on "
           "its bus"},
          {"--platform", "host|cuda",
           Parsed(&flags->device.devices.platform, CanonicalPlatformName),
           "What to check (default: cuda, and then finding no GPU is a failure)"},
          flags->device.PluginFlag(
              "Check this PJRT plug-in against the C API and known answers, and not the hardware. "
              "With --program, run that on this plug-in"),
          flags->device.DevicesFlag("all"),
          OutFlag(flags->outs, std::string(". %h is the node's name, %r the rank and %t the time") +
                                   kTimeStampedByDefault),
      },
      kCheckExamples,
      [flags] { return RunCheck(*flags); }};
}

}  // namespace xla_dev::check
