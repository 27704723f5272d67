#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include <absl/cleanup/cleanup.h>

#include "app/cli/console.h"
#include "app/cli/flag_values.h"
#include "app/cli/outputs.h"
#include "app/cli/rank_outputs.h"
#include "app/commands.h"
#include "scenarios/profile/diagnose.h"
#include "scenarios/worker/environment.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"

namespace xla_dev::profile {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProfileExamples = R"(Examples:
  xla-dev profile -- python train.py
      Runs the script unchanged, and says where it loses time, on which line, and what to do.
  xla-dev profile --duration 2m --out profile.html -- python -m my_project.train
      Ends a long job after two minutes, and also writes a page.
  xla-dev profile --save steps -- python train.py
      Saves the heaviest programs with their real inputs, for xla-dev bench --program steps/NAME.
  srun xla-dev profile --out 'profiles/%r.json' -- python train.py
      Writes a report for each rank. xla-dev report profiles then names the slow one.
  xla-dev profile host.xplane.pb
      Lists the operations in a profile that JAX has captured.

The script keeps its output, its signals and its exit status, so the report goes to standard error.
A command that succeeds without using JAX exits with 2.)";

struct ProfileFlags {
  WatchOptions watch;
  std::optional<std::string> save;
  std::vector<std::string> outs;
  Arguments command_line;
};

int PublishProfile(const ProfileReport& report, const Outputs& outputs) {
  return Publish({report}, outputs, [&](Format) { return RenderJson(report); });
}

// The capture that `word` names: a file, or a folder in which JAX's profiler has written one.
absl::StatusOr<std::string> FindCapture(const std::string& word) {
  std::error_code error;
  if (!fs::is_directory(word, error)) return word;
  std::vector<std::string> found;
  for (fs::recursive_directory_iterator entry(word, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().string().ends_with(".xplane.pb")) found.push_back(entry->path());
  }
  if (found.size() == 1) return found.front();
  std::ranges::sort(found);
  return InvalidArgument("{} has {}", Quote(word),
                         found.empty()
                             ? "no .xplane.pb file"
                             : "several profiles; name one, such as " + Printable(found.back()));
}

bool NamesCapture(const ProfileFlags& flags) {
  const std::vector<std::string>& words = flags.watch.command;
  return words.size() == 1 &&
         !(std::ranges::count(flags.command_line, "--") > 0 && !words[0].ends_with(".pb")) &&
         !words[0].ends_with(".py");
}

absl::StatusOr<int> ReadUsersCapture(const ProfileFlags& flags, const Outputs& outputs,
                                     ProfileReport report) {
  ReleaseStopSignals();
  if (flags.save || flags.watch.duration)
    return InvalidArgument("--save and --duration need a command to run, after --");
  XLA_DEV_ASSIGN_OR_RETURN(const std::string path, FindCapture(flags.watch.command.front()));
  XLA_DEV_RETURN_IF_ERROR(outputs.Check({path}));
  XLA_DEV_RETURN_IF_ERROR(DiagnoseCapture(path, report));
  return PublishProfile(report, outputs);
}

// Ends this process as the command ended, so that a shell or a scheduler sees the same.
int EndAs(const ProcessEnding& ending) {
  if (ending.signal == 0) return ending.exit_code;
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(ending.signal, SIG_DFL);
  std::raise(ending.signal);
  return kExitSignalBase + ending.signal;
}

absl::Status CheckUsedJax(const WatchedRun& run) {
  const auto has_calls = [](const Recording& one) {
    return one.sites.size() > 1 || !one.missing.empty();
  };
  if (std::ranges::any_of(run.recordings, has_calls)) return absl::OkStatus();
  if (const std::string error = run.recorder.ReadError(); !error.empty())
    return Internal("this JAX cannot be watched: {}", error);
  if (!run.recordings.empty())
    return InvalidArgument("the command imported JAX, but gave it no work, so there is no report");
  return InvalidArgument(
      "the command never imported JAX, so there is no report. A Python is not seen if it runs with "
      "-I, -E or -S, with PYTHONPATH replaced, or in another container or machine");
}

// Gives how xla-dev should end. All temporary files are gone by then.
absl::StatusOr<ProcessEnding> WatchCommand(const ProfileFlags& flags, const Outputs& outputs,
                                           ProfileReport report) {
  WatchOptions options = flags.watch;
  if (options.command.front().ends_with(".py") &&
      access(options.command.front().c_str(), X_OK) != 0)
    return InvalidArgument("give the whole command, as in xla-dev profile -- python {}",
                           Printable(options.command.front()));
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(options.command));
  options.moves_output = outputs.takes_standard_output();
  if (flags.save) {
    std::error_code error;
    options.save_folder = fs::absolute(
        fs::path(*flags.save) / fmt::format(".saving-{}-{}", report.context.host_name, getpid()),
        error);
    if (flags.save->empty() || !fs::create_directories(options.save_folder, error))
      return InvalidArgument("--save {}: {}", Quote(*flags.save),
                             error ? error.message() : "it needs a folder's name");
  }
  const absl::Cleanup remove_unkept = [&] {
    if (flags.save) RemoveFolder(options.save_folder);
  };

  XLA_DEV_ASSIGN_OR_RETURN(const WatchedRun run, RunWatched(options));
  const ProcessEnding ending = run.reached_duration ? ProcessEnding() : run.ending;
  report.ending = run.reached_duration ? "was ended by --duration" : Message(ending.ToStatus());
  report.context.complete = ending.ToStatus().ok();
  absl::Status status = CheckUsedJax(run);
  if (status.ok()) status = DiagnoseRun(run, report);
  int own_status = kExitUsage;
  if (status.ok()) {
    if (flags.save) status = KeepHeaviestPrograms(run.recordings, *flags.save, report);
    // Standard output is the script's, and may be somebody's data.
    if (!options.moves_output) dup2(STDERR_FILENO, STDOUT_FILENO);
    own_status = PublishProfile(report, outputs);
  }
  if (!status.ok()) own_status = Complain(status, kExitUsage);
  return ending.ToStatus().ok() ? ProcessEnding{.exit_code = own_status} : ending;
}

absl::StatusOr<int> RunProfile(const ProfileFlags& flags) {
  const Rank rank = Rank::FromEnvironment();
  ProfileReport report{.context = DescribeRun(kProfileKind, flags.command_line),
                       .subject = Join(flags.watch.command, " ")};
  report.context.complete = true;
  if (rank.launched) std::tie(report.rank, report.ranks) = std::pair(rank.number, rank.count);
  XLA_DEV_ASSIGN_OR_RETURN(RankOutputs files,
                           RankOutputs::Choose(flags.outs, report.context, rank));
  if (NamesCapture(flags)) return ReadUsersCapture(flags, files.outputs, std::move(report));
  files.outputs.DefaultToFile();
  XLA_DEV_ASSIGN_OR_RETURN(const ProcessEnding ending,
                           WatchCommand(flags, files.outputs, std::move(report)));
  return EndAs(ending);
}

}  // namespace

Command ProfileCommand(const Arguments& arguments) {
  const auto flags = std::make_shared<ProfileFlags>(ProfileFlags{.command_line = arguments});
  return {
      "profile",
      "Say where a JAX script loses its time, on which line, and what to do",
      {
          {"command", "COMMAND", &flags->watch.command,
           "After --, the command to run. Or an .xplane.pb file that JAX's profiler wrote",
           /*required=*/true},
          {"--duration", "TIME", TimeSpan(&flags->watch.duration),
           "End the command after this long, with SIGTERM"},
          {"--save", "DIR", &flags->save,
           "Write the heaviest programs, with their real inputs and results, for run and bench "
           "--program"},
          OutFlag(flags->outs, std::string(". %h is the node's name, %r the rank and %t the time") +
                                   kTimeStampedByDefault),
      },
      kProfileExamples,
      [flags] { return RunProfile(*flags); }};
}

}  // namespace xla_dev::profile
