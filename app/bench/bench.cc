#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/publish.h"
#include "reports/formats/chrome_trace.h"
#include "scenarios/bench/catalog.h"
#include "scenarios/bench/harness/supervisor.h"
#include "scenarios/bench/suites.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/environment.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

absl::StatusOr<TimingOptions> ParseTiming(const BenchCommand& command) {
  TimingOptions timing = command.selection.quick ? TimingOptions{3, 10 * kMillisecond}
                                                 : TimingOptions{6, 16 * kMillisecond};
  RETURN_IF_ERROR(ApplyTimingFlags(command.timing, timing));
  ASSIGN_OR_RETURN(timing.timeout, ParseTimeout(command.device));
  timing.traces = command.trace.has_value();
  return timing;
}

absl::StatusOr<Format> ParseFormat(const std::string& name) {
  if (name == "json") return Format::kJson;
  if (name == "csv") return Format::kCsv;
  if (name == "console") return Format::kConsole;
  const std::vector<std::string> known = {"console", "json", "csv"};
  return InvalidArgument("{}", DescribeUnknown("format", name, known));
}

absl::StatusOr<Outputs> ChooseBenchOutputs(const BenchCommand& command) {
  Outputs outputs("bench");
  RETURN_IF_ERROR(outputs.AddByExtension(command.outs));
  ASSIGN_OR_RETURN(const Format printed, ParseFormat(command.format));
  if (printed != Format::kConsole) outputs.Add("-", printed);
  ASSIGN_OR_RETURN(const Format filed, ParseFormat(command.benchmark_out_format));
  if (command.benchmark_out) outputs.Add(*command.benchmark_out, filed);
  outputs.DefaultToFile();
  if (command.trace) outputs.Add(*command.trace, Format::kTrace);
  std::vector<std::string> modules;
  for (const std::string& spec : command.hlo)
    modules.insert(modules.end(), {spec, spec.substr(spec.find('=') + 1)});
  if (!command.list) RETURN_IF_ERROR(outputs.Check(modules));
  return outputs;
}

// A device that was asked for has to work. One that the default passed over gets a warning.
absl::StatusOr<DeviceList> FindDevices(const Request& request, std::vector<std::string>& warnings) {
  ASSIGN_OR_RETURN(DeviceList found, RequestDevices(request));
  const bool asked_for = request.all_devices || !request.ordinals.empty();
  for (const UnusableDevice& device : found.unusable) {
    const std::string text =
        fmt::format("{}:{} cannot be used: {}", found.platform, device.ordinal, device.cause);
    if (asked_for || found.devices.empty()) return Unavailable("{}", text);
    warnings.push_back(text);
  }
  return found;
}

std::vector<std::string> CaseNames(const std::vector<Stage>& stages) {
  std::vector<std::string> names;
  for (const Stage& stage : stages) {
    for (const Plan& plan : stage) {
      for (const Group& group : plan.groups) {
        for (const Case& one : group.cases) names.push_back(one.name);
      }
    }
  }
  return names;
}

// One run, from its plan to its report. It prints each scenario as soon as that is done.
class Benchmark {
 public:
  Benchmark(const BenchCommand& command, const TimingOptions& timing, const Outputs& outputs,
            const DeviceList& found, const HostResources& host)
      : timing_(timing), outputs_(outputs), found_(found) {
    RunContext& context = report_.context;
    context = DescribeEnvironment(host);
    context.command = command.command_line;
    context.platform = found.platform;
    context.settings = {{"repetitions", int64_t{timing.repetitions}},
                        {timing.iterations > 0 ? "iterations" : "min_time_ns",
                         std::max(timing.iterations, timing.min_time)},
                        {"quick", command.selection.quick},
                        {"concurrent", command.selection.concurrent}};
    for (const DeviceDescription& device : found.devices) {
      context.devices.push_back(DeviceFacts(device));
      Show(DeviceHeadline(found.platform, device) + "\n");
      if (std::string sharing = DescribeSharing(device); !sharing.empty())
        AddWarnings({std::move(sharing)});
    }
    AddWarnings(EnvironmentWarnings(context, host));
  }

  void AddWarnings(const std::vector<std::string>& warnings) {
    std::ranges::for_each(warnings, Warn);
    report_.warnings.insert(report_.warnings.end(), warnings.begin(), warnings.end());
  }

  int Run(const std::vector<Stage>& stages) {
    const Nanos start = RunningTime();
    ProgressBar bar(static_cast<double>(CaseNames(stages).size()));
    Supervisor supervisor(found_.platform, timing_,
                          [&](double done, const std::string& name) { bar.Show(done, name); });
    for (const Stage& stage : stages) {
      if (StopSignal() != 0) break;
      const std::vector<Outcome> outcomes = supervisor.Run(stage);
      bar.Clear();
      for (size_t i = 0; i < stage.size(); ++i) Add(stage[i], outcomes[i]);
    }
    const std::vector<std::string> troubles = supervisor.Finish();
    const int signal = StopSignal();
    report_.context.complete = signal == 0;
    Show("\n");
    AddWarnings(troubles);
    AddWarnings(ResultWarnings(cases_));

    const bool written = WriteReport(RunningTime() - start);
    if (signal != 0) return kExitSignalBase + signal;
    if (!written) return kExitUsage;
    const bool failed = report_.verdict() == Verdict::kFail;
    return failed || !troubles.empty() ? kExitFinding : kExitOk;
  }

 private:
  // A reader that has gone away is no reason to lose the report.
  void Show(const std::string& plain, const std::string& coloured = "") {
    tables_ += plain;
    if (outputs_.takes_standard_output()) return;
    Print(coloured.empty() ? plain : coloured).IgnoreError();
  }

  void Add(const Plan& plan, const Outcome& outcome) {
    if (outcome.cases.empty() && plan.skipped.empty()) return;
    const Scenario& scenario = *plan.scenario;
    Report section{
        .context = report_.context, .skipped = plan.skipped, .findings = outcome.findings};
    TableLayout& table = report_.tables.try_emplace(scenario.name, scenario.table).first->second;
    for (const CaseResult& one : outcome.cases) {
      section.entries.push_back(one.ToEntry());
      for (const Param& param : one.params.list)
        table.param_quantities[param.name] = param.quantity;
    }
    section.tables = report_.tables;
    const std::string title = scenario.name + OnDevice(report_, plan.device.ordinal);
    Show(RenderSection(title, scenario.question, section, /*colour=*/false),
         RenderSection(title, scenario.question, section, OutputHasColour()));

    for (const CaseResult& one : outcome.cases) {
      if (one.error && outputs_.takes_standard_output()) {
        Complain(one.name + ": " + *one.error, kExitFinding);
      }
      if (one.shows_timeline && !one.timeline.spans.empty()) {
        constexpr size_t kMostStoredSpans = 128;
        report_.timelines.emplace_back(one.timeline)
            .spans.resize(std::min(one.timeline.spans.size(), kMostStoredSpans));
      }
    }
    std::ranges::copy(outcome.cases, std::back_inserter(cases_));
    std::ranges::move(section.entries, std::back_inserter(report_.entries));
    std::ranges::copy(outcome.findings, std::back_inserter(report_.findings));
    std::ranges::copy(plan.skipped, std::back_inserter(report_.skipped));
  }

  std::string RenderTrace() const {
    std::vector<Timeline> timelines;
    size_t spans = 0;
    for (const CaseResult& one : cases_) {
      if (one.timeline.spans.empty()) continue;
      spans += one.timeline.spans.size();
      if (spans > kMostTracedSpans) {
        Warn(fmt::format("The trace is full, and ends before {}.", Quote(one.name)));
        break;
      }
      timelines.push_back(one.timeline);
    }
    if (timelines.empty())
      Warn("The trace is empty: no case that was measured put work on a stream.");
    return RenderChromeTrace(timelines);
  }

  bool WriteReport(Nanos elapsed) {
    const Outputs outputs = cases_.empty() ? outputs_.WithoutExistingFiles() : outputs_;
    const Outputs::Written written = outputs.Write(report_.context.date, [&](const Output& output) {
      const Format format = output.format;
      if (format == Format::kConsole) return tables_;
      if (format == Format::kTrace) return RenderTrace();

      return IsView(format) ? Render({{AnyReport{report_}}}, output) : RenderJson(report_);
    });
    std::string summary = fmt::format("{} in {}. Ranges are 95% intervals.\n", RenderTally(report_),
                                      FormatDuration(static_cast<double>(elapsed)));
    summary += written.summary;
    if (outputs_.takes_standard_output()) PrintError(summary);
    Show(summary);
    return written.ok;
  }

  const TimingOptions& timing_;
  const Outputs& outputs_;
  const DeviceList& found_;
  std::vector<CaseResult> cases_;
  Report report_;
  std::string tables_;
};

}  // namespace

int Run(const BenchCommand& command) {
  const Catalog catalog = BenchCatalog();
  Selection selection = command.selection;
  absl::StatusOr<std::vector<UserModule>> modules = LoadUserModules(command.hlo);
  if (!modules.ok()) return ComplainOfModule(modules.status());
  selection.modules = *std::move(modules);
  const absl::Status suite =
      command.suite ? ApplySuite(*command.suite, selection) : absl::OkStatus();

  const absl::StatusOr<TimingOptions> timing = ParseTiming(command);
  absl::StatusOr<Request> request = ParseDeviceOptions(command.device);
  const absl::StatusOr<Outputs> outputs = ChooseBenchOutputs(command);
  for (const absl::Status& status : {suite, CheckSelection(catalog, selection), timing.status(),
                                     request.status(), outputs.status()}) {
    if (!status.ok()) return Complain(status, kExitUsage);
  }

  request->compiles = !selection.modules.empty() || selection.scenarios.empty() ||
                      std::ranges::count(selection.scenarios, "launch") > 0;
  request->multiplies = std::ranges::any_of(selection.modules, &UserModule::multiplies_matrices);
  std::vector<std::string> warnings;
  const absl::StatusOr<DeviceList> found = FindDevices(*request, warnings);
  if (!found.ok()) return ComplainOfDevices(found.status(), command.device);

  selection.visible_devices = found->visible;
  const HostResources host = ReadHostResources();
  const absl::StatusOr<std::vector<Stage>> stages =
      MakeStages(catalog, selection, found->devices, host);
  if (!stages.ok()) return Complain(stages.status(), kExitUsage);
  if (command.list) return PrintResult(Join(CaseNames(*stages), "\n") + "\n");

  Benchmark benchmark(command, *timing, *outputs, *found, host);
  benchmark.AddWarnings(warnings);
  return benchmark.Run(*stages);
}

}  // namespace xla_dev
