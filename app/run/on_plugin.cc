#include "app/cli/console.h"
#include "app/run/run_summary.h"
#include "reports/formats/text.h"
#include "scenarios/run/plugin_run.h"
#include "scenarios/worker/worker_process.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::run {
namespace {

// What the plug-in refuses is bad input. Its crash, hang or error is a finding.
int ComplainOfStage(const RunOptions& options, const char* stage, const absl::Status& error) {
  if (StopSignal() != 0) return ComplainOfPlugin(error);
  const std::string path = Printable(options.file.path);
  if (absl::IsInvalidArgument(error)) return ComplainOfModule(Annotate(error, path));
  return Complain(fmt::format("{}: while {}: {}", path, stage, Message(error)), kExitFinding);
}

RunSummary Summarise(const RunOptions& options, const PluginRequest& request,
                     const PluginReply& reply) {
  const int devices = request.client.devices;
  RunSummary summary{
      .headline = fmt::format("{}: compiled by the {} plug-in{} in {}; this first run took {}.",
                              Printable(reply.name), reply.platform,
                              devices > 1 ? fmt::format(" for {} devices", devices) : "",
                              FormatDuration(static_cast<double>(reply.compile_time)),
                              FormatDuration(static_cast<double>(reply.run_time))),
      .input_types = reply.input_types,
      .paths = request.paths,
      .output_types = reply.result_types,
      .previews = reply.previews,
      .timeline = reply.timeline};
  summary.timeline.name = reply.name;
  if (!reply.checked_against.empty())
    summary.remarks = "The results agree with those in its folder.\n";
  if (options.trace && !reply.has_profiler)
    summary.remarks += "The plug-in has no profiler, so the trace cannot name its operations.\n";
  return summary;
}

}  // namespace

int RunOnPlugin(const RunOptions& options, const pjrt::Plugin& plugin,
                plugin::ProgramSource source) {
  using enum PluginRequest::Stage;
  const auto worker = WorkerProcess::Start(kService, kOnPlugin);
  if (!worker.ok()) return ComplainOfPlugin(worker.status());
  const std::vector<int>& ordinals = options.device.ordinals;
  PluginRequest request{
      .client = {plugin, ordinals.empty() ? 0 : ordinals.front(), source.program.devices()},
      .traces = options.trace.has_value()};
  const auto ask = [&](PluginRequest::Stage stage) {
    constexpr Nanos kTimeToWrite = 3600 * kSecond;  // A time limit should not cut that short.
    request.stage = stage;
    return (*worker)->Ask<PluginReply>(request,
                                       stage == kWrite ? kTimeToWrite : options.device.timeout);
  };
  if (const auto opened = ask(kOpen); !opened.ok()) return ComplainOfPlugin(opened.status());

  request.source = std::move(source);
  request.source.seed = options.seed;
  const absl::StatusOr<PluginReply> compiled = ask(kCompile);
  if (!compiled.ok()) return ComplainOfStage(options, "compiling", compiled.status());
  request.source = {};
  const auto paths = ChooseOutputPaths(options, compiled->result_types.size());
  if (!paths.ok()) return Complain(paths.status(), kExitUsage);

  const absl::StatusOr<PluginReply> ran = ask(kRun);
  if (!ran.ok()) return ComplainOfStage(options, "running", ran.status());
  request.paths = *paths;
  if (const auto written = ask(kWrite); !written.ok())
    return Complain(written.status(), kExitUsage);
  const int printed = Conclude(options, Summarise(options, request, *ran));
  return ran->mismatch.empty() ? printed : Complain(ran->mismatch, kExitFinding);
}

}  // namespace xla_dev::run
