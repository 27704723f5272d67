#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include <absl/strings/str_replace.h>

#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/cli/flag_values.h"
#include "app/cli/outputs.h"
#include "app/commands.h"
#include "reports/formats/chrome_trace.h"
#include "reports/formats/text.h"
#include "scenarios/engine/choose_engine.h"
#include "scenarios/run/program_run.h"
#include "scenarios/worker/worker_process.h"
#include "scenarios/workloads/array_files.h"
#include "system/output_file.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::run {
namespace {

// A run whose outputs have been written.
struct RunSummary {
  struct Inputs {
    bool are_random;
    uint64_t seed;
  };

  // Prints the summary, and gives the exit status.
  int Conclude() const;

  const RunReply& reply;
  Inputs inputs;
  const std::vector<std::string>& paths;
  const std::optional<std::string>& trace;
};

std::string RenderOutputs(const RunSummary& summary) {
  const RunReply& reply = summary.reply;
  std::vector<TableRow> rows = {{"wrote", "shape", "values"}};
  for (size_t i = 0; i < summary.paths.size(); ++i) {
    const std::string& type = reply.result_types[i];
    rows.push_back({Printable(summary.paths[i]), type + (type.starts_with("bf16") ? " as f32" : ""),
                    reply.previews[i]});
  }
  if (summary.trace) {
    rows.push_back({Printable(*summary.trace), "trace",
                    FormatCount(reply.timeline.spans.size(), "operation")});
  }
  return rows.size() == 1 ? "" : RenderTable(rows, rows[0].size());
}

int RunSummary::Conclude() const {
  std::string text = fmt::format("{}: {}\n", Printable(reply.name), reply.how);
  // JAX flattens a tree of weights into many, and `bench --set resident` needs their count.
  if (const std::vector<std::string>& types = reply.input_types; !types.empty()) {
    text += Wrap("", fmt::format("It takes {}: {}.", FormatCount(types.size(), "input"),
                                 ListBriefly(types)));
    if (inputs.are_random)
      text += fmt::format("The inputs were random, from seed {}.\n", inputs.seed);
  }
  if (reply.share_not_finite > 0)
    text += fmt::format("{} of the outputs are infinite or NaN.\n",
                        FormatPercent(reply.share_not_finite));
  const bool was_checked = !reply.check.reference.empty();
  if (was_checked && !reply.check.doubts.any())
    text += "The results agree with those in its folder.\n";
  if (!reply.names_operations)
    text += "The plug-in has no profiler, so the trace cannot name its operations.\n";

  const bool printed = PrintResult(text + "\n" + RenderOutputs(*this)) == kExitOk;
  std::string trouble = reply.mismatch;
  if (trouble.empty() && was_checked && reply.check.doubts.any())
    trouble = "against the results in its folder, " + reply.check.doubts.reason;
  if (trouble.empty() && !reply.missing_constants.empty()) {
    trouble = fmt::format(
        "the file lacks the constants that the function closed over, so {} got "
        "random values, and these are not that function's results. {}",
        reply.missing_constants, engine::kHowToSaveInputs);
  }
  if (trouble.empty()) return ExitStatusOf(Conclusion::kSound, printed);
  return Complain(
      trouble, ExitStatusOf(reply.mismatch.empty() ? Conclusion::kUnsettled : Conclusion::kFinding,
                            printed));
}

constexpr const char* kRunExamples = R"(Examples:
  xla-dev run step.mlir
      Runs it on random inputs, and writes out0.npy and so on to this folder.
  xla-dev run step.mlir --input x.npy --input w.npy --output-dir results
  xla-dev run step.hlo --platform host --must-compile
      Uses xla-dev's own compiler, and not XLA.

To save a program from JAX:
  open("step.mlir", "w").write(jax.jit(step).lower(*args).as_text()))";

struct RunFlags {
  std::string module;
  std::vector<std::string> inputs;
  std::string output_folder = ".";
  uint64_t seed = 0;
  bool must_compile = false;
  DeviceOptions device;
  std::optional<std::string> trace;
};

// The worker has neither this process's standard input nor its other open files by their numbers.
std::string PathForWorker(const std::string& path) {
  const std::string own = fmt::format("/proc/{}/fd/", getpid());
  if (path == "/dev/stdin") return own + "0";
  return path.starts_with("/dev/fd/") ? absl::StrReplaceAll(path, {{"/dev/fd/", own}}) : path;
}

// Takes one worker through the stages of a run.
class StagedRun {
 public:
  StagedRun(const RunFlags& flags, RunRequest request, std::vector<std::string> read_files)
      : flags_(flags),
        path_(Printable(request.source.path)),
        input_files_(request.source.input_files),
        request_(std::move(request)),
        read_files_(std::move(read_files)) {}

  int Perform() {
    engine::ProgramSource source = std::exchange(request_.source, {});
    const RunSummary::Inputs inputs{source.has_random_inputs(), source.seed};
    if (const absl::Status opened = Open(); !opened.ok()) return ComplainOfEngine(opened);

    request_.source = std::move(source);
    const absl::StatusOr<RunReply> loaded = Ask(Stage::kLoading, "compiling " + path_);
    request_.source = {};
    if (!loaded.ok()) return ComplainOfStage(loaded.status());
    const auto paths = ChooseOutputPaths(loaded->result_types.size());
    if (!paths.ok()) return Complain(paths.status(), kExitUsage);

    absl::StatusOr<RunReply> ran = Ask(Stage::kRunning, "running " + path_);
    if (!ran.ok()) return ComplainOfStage(ran.status());
    ran->timeline.name = ran->name;
    if (const absl::Status written = Write(*paths, ran->timeline); !written.ok())
      return Complain(written, StopSignal() != 0 ? kExitSignalBase + StopSignal() : kExitUsage);
    return RunSummary{*ran, inputs, *paths, flags_.trace}.Conclude();
  }

 private:
  absl::Status Open() {
    XLA_DEV_ASSIGN_OR_RETURN(worker_, WorkerProcess::Start(kService, request_.engine));
    const absl::Status status = Ask(Stage::kOpening, "opening the device").status();
    return absl::IsDeadlineExceeded(status) ? Annotate(status, "opening the device") : status;
  }

  absl::StatusOr<RunReply> Ask(Stage stage, const std::string& activity) {
    request_.stage = stage;
    progress_.Show(activity);
    absl::StatusOr<RunReply> reply = worker_->Ask<RunReply>(request_, request_.timeout);
    progress_.Clear();
    return reply;
  }

  // What the engine refuses is bad input, and so is a module that keeps the runtime's own compiler
  // or evaluator busy for too long. Any other failure, crash or hang is a finding.
  int ComplainOfStage(const absl::Status& error) const {
    if (StopSignal() != 0) return ComplainOfEngine(error);
    const bool on_xla = request_.engine.kind != EngineKind::kRuntime;
    if (absl::IsInvalidArgument(error))
      return ComplainOfModule(on_xla ? Annotate(error, path_) : error);
    const std::array activities = {"opening the device",
                                   on_xla ? "compiling" : "reading the module and its inputs",
                                   "uploading the inputs",
                                   "compiling",
                                   "evaluating; a while loop may never end",
                                   "running",
                                   "downloading the outputs"};
    const auto stage = static_cast<Stage>(worker_->active_case());
    const bool is_on_host = !on_xla && (stage == Stage::kLoading || stage == Stage::kCompiling ||
                                        stage == Stage::kEvaluating);
    const bool timed_out = absl::IsDeadlineExceeded(error);
    return Complain(fmt::format("{}: while {}: {}{}", path_, activities.at(worker_->active_case()),
                                Message(error),
                                timed_out && stage == Stage::kRunning && input_files_.empty()
                                    ? ". Its inputs were random, and on those a loop may never end"
                                    : ""),
                    is_on_host && timed_out ? kExitUsage : kExitFinding);
  }

  // The paths for this many outputs, once it is sure that writing them and the trace loses nothing.
  absl::StatusOr<std::vector<std::string>> ChooseOutputPaths(size_t count) const {
    XLA_DEV_ASSIGN_OR_RETURN(std::vector<std::string> paths,
                             PrepareOutputs(flags_.output_folder, count, input_files_));
    if (flags_.trace == "-") return InvalidArgument("--trace needs a file");
    if (flags_.trace.value_or("").ends_with(".npy")) {
      return InvalidArgument("a trace is JSON, and {} could be one of the outputs",
                             Quote(*flags_.trace));
    }
    Outputs outputs("run");
    for (const std::string& path : paths) outputs.Add(path, Format::kArray);
    if (flags_.trace) outputs.Add(*flags_.trace, Format::kTrace);
    XLA_DEV_RETURN_IF_ERROR(outputs.Check(read_files_));
    return paths;
  }

  absl::Status Write(const std::vector<std::string>& paths, const Timeline& timeline) {
    StagedFiles files;
    for (const std::string& path : paths) request_.paths.push_back(files.Stage(path));
    request_.timeout = 3600 * kSecond;  // The user's limit is not for the disk.
    absl::Status status = Ask(Stage::kWriting, "writing the outputs").status();
    if (status.ok() && flags_.trace)
      status = ReplaceFile(files.Stage(*flags_.trace), RenderChromeTrace({&timeline, 1}));
    worker_.reset();  // It must not go on writing once the files are cleared away.
    return status.ok() ? files.Commit() : Annotate(status, "no output was replaced");
  }

  const RunFlags& flags_;
  const std::string path_;
  const std::vector<std::string> input_files_;
  RunRequest request_;
  const std::vector<std::string> read_files_;
  Progress progress_;
  std::unique_ptr<WorkerProcess> worker_;
};

int RunModule(const RunFlags& flags) {
  const DeviceRequest request = flags.device.Request();
  // A pipe may never end, and so far there is nothing to clear away.
  ReleaseStopSignals();
  const auto file = engine::ProgramFile::Open(flags.module, flags.inputs);
  CatchStopSignals();
  if (!file.ok()) return ComplainOfModule(file.status());
  if (!file->choice.empty()) Warn(file->choice);
  absl::StatusOr<engine::EngineChoice> choice = engine::ChooseEngine(
      {flags.device.plugin, flags.device.python, request.platform}, {&*file, 1});
  if (!choice.ok()) return ComplainOfEngine(choice.status());

  RunRequest run{.engine = choice->engine,
                 .ordinals = request.ordinals,
                 .source = std::move(choice->sources.front()),
                 .must_compile = flags.must_compile,
                 .traces = flags.trace.has_value(),
                 .timeout = request.timeout};
  run.devices = run.source.program.devices();
  run.source.seed = flags.seed;
  for (std::string& input : run.source.input_files) input = PathForWorker(input);
  std::vector<std::string> read_files = file->Paths();
  std::ranges::copy(choice->Paths(), std::back_inserter(read_files));
  return StagedRun(flags, std::move(run), std::move(read_files)).Perform();
}

}  // namespace

Command RunCommand() {
  const auto flags = std::make_shared<RunFlags>();
  return {"run",
          "Run a program and save its outputs",
          {
              {"module", "FILE|FOLDER", &flags->module,
               "StableHLO, a jax.export file, HLO, or a folder with one",
               /*required=*/true},
              {"--input", "FILE.npy", &flags->inputs,
               "The next parameter's value (default: a folder's argN.npy, or else all are random)"},
              {"--seed", "N", Seed(&flags->seed), "The seed of the random inputs (default: 0)"},
              {"--output-dir", "DIR", &flags->output_folder,
               "Where to write out0.npy and so on (default: this folder)"},
              {"--must-compile", "", &flags->must_compile,
               "Refuse HLO text that xla-dev's own compiler would only evaluate"},
              flags->device.TimeoutFlag(
                  "Give up if compiling or running takes longer than this (default: 2m)"),
              {"--trace", "FILE", &flags->trace,
               "Run the module once more, and save a Perfetto trace of that"},
              flags->device.PlatformFlag(),
              flags->device.PythonFlag(
                  "The Python whose JAX runs it (default: python3, if it has JAX)"),
              flags->device.PluginFlag(
                  "The PJRT plug-in to run it on (default: without JAX, the one for the device)"),
              flags->device.OneDeviceFlag(),
          },
          kRunExamples,
          [flags] { return RunModule(*flags); }};
}

}  // namespace xla_dev::run
