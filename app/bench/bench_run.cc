#include "app/bench/bench_run.h"

#include <glib.h>

#include <algorithm>
#include <set>

#include "app/cli/console.h"
#include "app/cli/outputs.h"
#include "reports/formats/chrome_trace.h"
#include "reports/formats/text.h"
#include "scenarios/bench/catalog.h"
#include "scenarios/bench/collectives/session.h"
#include "scenarios/bench/harness/case_result.h"
#include "scenarios/bench/harness/supervisor.h"
#include "scenarios/bench/rivals.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/environment.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

class Benchmark {
 public:
  explicit Benchmark(const BenchRun& run)
      : timing_(run.timing),
        sampling_(run.sampling),
        prints_tables_(run.prints_tables),
        outputs_(run.outputs),
        found_(run.survey.found),
        remark_(run.remark),
        start_(run.start) {
    RunContext& context = report_.context;
    context = DescribeRun(kBenchKind, run.command_line, run.host);
    context.commit = run.commit;
    context.platform = found_.platform;
    context.settings = {{"repetitions", int64_t{timing_.repetitions} * sampling_.fewest},
                        {"most_repetitions", int64_t{timing_.repetitions} * sampling_.most},
                        {timing_.iterations > 0 ? "iterations" : "min_time_ns",
                         std::max(timing_.iterations, timing_.min_time)},
                        {"quick", run.selection.quick},
                        {"concurrent", run.selection.concurrent}};
    for (const DeviceDescription& device : found_.devices) {
      context.devices.push_back(DeviceFacts(device));
      Show(DeviceHeadline(found_.platform, device) + "\n");
      if (std::string sharing = DescribeSharing(device); !sharing.empty())
        AddWarnings({std::move(sharing)});
      if (!device.overlap_limits.empty())
        AddWarnings({fmt::format("With {}, streams may not overlap.", device.overlap_limits)});
    }
    if (const std::optional<engine::XlaSurvey>& xla = run.survey.xla) {
      std::ranges::copy(xla->ToFacts(), std::back_inserter(context.settings));
      Show(xla->Headline() + "\n");
    }
    std::set<const engine::XlaSurvey*> shown = {nullptr,
                                                run.survey.xla ? &*run.survey.xla : nullptr};
    for (const Stage& stage : run.stages) {
      if (shown.insert(stage.front().xla).second) Show(stage.front().xla->Headline() + "\n");
    }
    const bool has_runtime = std::ranges::any_of(run.stages, [](const Stage& stage) {
      return stage.front().xla == nullptr && !stage.front().groups.empty();
    });
    if (has_runtime || !run.survey.xla || run.survey.xla->engine.kind != EngineKind::kJax)
      Show(Wrap("", DescribeEngines(context, has_runtime || !run.survey.xla)));
    AddWarnings(EnvironmentWarnings(context, run.host));
    AddWarnings(run.survey.warnings);
  }

  void AddWarnings(const std::vector<std::string>& warnings) {
    std::ranges::for_each(warnings, Warn);
    report_.warnings.insert(report_.warnings.end(), warnings.begin(), warnings.end());
  }

  int Run(const std::vector<Stage>& stages) {
    Progress progress;
    Supervisor supervisor(found_.platform, timing_, sampling_,
                          [&](double done, const std::string& name) { progress.Show(name, done); });
    std::vector<Outcome> outcomes = supervisor.Run(stages);
    report_.explanation = CompareRivals(outcomes);
    if (!remark_.empty() && !outcomes.empty()) {
      const Plan& plan = *outcomes.front().plan;
      outcomes.front().findings.push_back({.text = remark_,
                                           .values = {{"cause", std::string("tuning")}},
                                           .is_answer = true,
                                           .scenario = plan.scenario->name,
                                           .device = plan.device.ordinal,
                                           .engine = plan.scenario->engine});
    }
    progress.Clear();
    if (!prints_tables_) Show("\n");
    for (const Outcome& outcome : outcomes) Add(outcome);
    for (size_t i = 0; i < found_.devices.size(); ++i) {
      AddConditions(found_.devices[i], cases_, report_.context.devices[i]);
    }
    const std::vector<std::string>& troubles = supervisor.troubles();
    report_.context.complete = StopSignal() == 0;
    Show("\n");
    AddWarnings(troubles);
    const CoreDistance& distance = supervisor.distance();
    report_.context.settings.emplace_back("repetitions_left_out",
                                          static_cast<int64_t>(distance.left_out()));
    if (const std::optional<std::string> warning = distance.Warning()) AddWarnings({*warning});
    AddWarnings(ResultWarnings(cases_));

    return ExitStatusOf(troubles.empty() ? report_.conclusion() : Conclusion::kFinding,
                        WriteReport(RunningTime() - start_));
  }

 private:
  // A closed standard output must not stop the report from being written.
  void Show(const std::string& plain, const std::string& coloured = "") {
    tables_ += plain;
    if (outputs_.takes_standard_output()) return;
    Print(coloured.empty() ? plain : coloured).IgnoreError();
  }

  void Add(const Outcome& outcome) {
    const Plan& plan = *outcome.plan;
    if (outcome.cases.empty() && plan.skipped.empty()) return;
    const Scenario& scenario = *plan.scenario;
    Report section{
        .context = report_.context, .skipped = plan.skipped, .findings = outcome.findings};
    TableLayout& table = report_.tables.try_emplace(scenario.Topic(), scenario.table).first->second;
    table.question = scenario.question;
    for (const CaseResult& one : outcome.cases) {
      section.entries.push_back(one.ToEntry());
      for (const Param& param : one.params.list) {
        const bool is_new =
            table.param_quantities.insert_or_assign(param.name, param.quantity).second;
        if (is_new && IsXlaFlag(param.name)) table.params.push_back(param.name);
      }
    }
    section.tables = report_.tables;
    const std::string title =
        scenario.Topic() + OnDevice(report_, plan.device.ordinal) + "  " + scenario.question;
    for (const Document::Block& block : MakeSection(title, section, prints_tables_)) {
      if (prints_tables_) Show("\n");
      Show(RenderText(block, /*colour=*/false), RenderText(block, OutputHasColour()));
    }

    for (const Finding& one : outcome.findings) {
      if (one.unsettled && outputs_.takes_standard_output())
        Complain(one.text + " " + one.advice, kExitInconclusive);
    }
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

  std::string RenderAs(const Output& output) const {
    if (output.format == Format::kConsole) return tables_;
    if (output.format == Format::kTrace) return RenderTrace();
    return Render({{AnyReport{report_}}}, output);
  }

  bool WriteReport(Nanos elapsed) {
    const Outputs outputs = cases_.empty() ? outputs_.WithoutExistingFiles() : outputs_;
    const Outputs::Written written =
        outputs.Write(report_.context.date, [&](const Output& output) { return RenderAs(output); });
    std::string summary =
        fmt::format("{} in {}. Ranges are 95% intervals.{}\n", RenderTally(report_),
                    FormatDuration(static_cast<double>(elapsed)),
                    prints_tables_ ? "" : " --verbose has the tables.");
    summary += written.summary;
    if (outputs_.takes_standard_output()) PrintError(summary);
    Show(summary);
    return written.ok;
  }

  const TimingOptions& timing_;
  const Sampling sampling_;
  const bool prints_tables_;
  const Outputs& outputs_;
  const DeviceList& found_;
  const std::string remark_;
  const Nanos start_;
  std::vector<CaseResult> cases_;
  Report report_;
  std::string tables_;
};

}  // namespace

int BenchRun::Perform() const { return Benchmark(*this).Run(stages); }

absl::Status CheckClusterFlags(const ClusterFlags& flags, const Selection& selection) {
  const bool only_collectives =
      selection.scenarios == std::vector<std::string>{kCollectivesScenario};
  if (flags.rendezvous && !only_collectives)
    return InvalidArgument("--rendezvous is for the scenario collectives alone");
  const Rank rank = Rank::FromEnvironment();
  // Each would measure alone, and look like a result of all.
  if (!flags.rendezvous && only_collectives && rank.count > 1)
    return InvalidArgument("this is one of {} ranks, so collectives needs --rendezvous FOLDER",
                           rank.count);
  return flags.Check(rank);
}

int RunOnRanks(const ClusterFlags& flags, const std::string& platform, const ClusterSetup& setup,
               std::vector<Stage>& stages, absl::FunctionRef<int()> measure) {
  if (!flags.rendezvous) return measure();
  const absl::StatusOr<ClusterSetup> joined =
      JoinSession(*flags.rendezvous, Rank::FromEnvironment(), g_get_host_name(), platform, setup);
  const absl::StatusOr<int> followed = !joined.ok()        ? joined.status()
                                       : setup.process > 0 ? FollowSession(platform, *joined)
                                                           : absl::StatusOr<int>(0);
  if (StopSignal() != 0) return kExitSignalBase + StopSignal();
  if (!followed.ok())
    return Complain(followed.status(),
                    absl::IsAborted(followed.status()) ? kExitFinding : kExitUsage);
  if (setup.process > 0) return *followed;

  for (Stage& stage : stages) {
    for (Plan& plan : stage) {
      for (Group& group : plan.groups) group.cluster = *joined;
    }
  }
  const int status = measure();
  EndSession(*joined, status);
  return status;
}

}  // namespace xla_dev::bench
