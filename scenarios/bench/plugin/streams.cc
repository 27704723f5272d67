#include "scenarios/bench/streams/streams.h"

#include <algorithm>

#include "scenarios/bench/plugin/checked_program.h"
#include "scenarios/bench/plugin/plugin_scenarios.h"
#include "scenarios/bench/plugin/step_pipeline.h"
#include "scenarios/bench/shared/queries.h"
#include "scenarios/plugin/small_programs.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench::on_plugin {
namespace {

// Stands for the user's step, where there is no program.
struct MadeUpStep {
  static absl::StatusOr<std::unique_ptr<MadeUpStep>> Create(PluginContext& group,
                                                            const Params& params) {
    auto step = std::make_unique<MadeUpStep>();
    step->words = params.integer("upload") / 4;
    step->source.program = plugin::MultiplyAdd(step->words, params.integer("download") / 4);
    XLA_DEV_ASSIGN_OR_RETURN(step->program,
                             plugin::LoadedProgram::Compile(group.client(), step->source));
    // Every process must do the work that the first one chose.
    int64_t& passes = group.memo()["passes"];
    if (passes == 0) {
      XLA_DEV_ASSIGN_OR_RETURN(passes, step->ChoosePasses(params));
    }
    XLA_DEV_RETURN_IF_ERROR(step->Run(passes).status());

    const std::span<const uint32_t> input = step->program->input(1).front().data<uint32_t>();
    std::vector<uint32_t> expected(input.begin(), input.end());
    plugin::MultiplyAddOnHost(passes, expected);
    expected.resize(params.integer("download") / 4);
    if (std::ranges::equal(expected, step->program->results().front().data<uint32_t>()))
      return step;
    return DataLoss("the step's result is wrong");
  }

  absl::StatusOr<Nanos> Run(int64_t passes) const {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal count,
                             CreateArray(program->signature().parameters[0].whole));
    count.data<uint32_t>()[0] = passes;
    XLA_DEV_RETURN_IF_ERROR(program->ReplaceInput(0, count));
    XLA_DEV_RETURN_IF_ERROR(program->RunFirst());
    return program->first_run_time();
  }

  absl::StatusOr<int64_t> ChoosePasses(const Params& params) const {
    const auto bounded = [](double passes) { return std::llround(std::clamp(passes, 1.0, 1e9)); };
    std::optional<int64_t> work = FindSharedWork(params.Name("streams"));
    if (params.Find("multiply_adds") != nullptr) work = params.integer("multiply_adds");
    if (work) return bounded(static_cast<double>(*work) / static_cast<double>(words));
    int64_t passes = 4;
    constexpr int kAttempts = 5;
    for (int attempt = 0; attempt < kAttempts && params.Find("compute") != nullptr; ++attempt) {
      XLA_DEV_ASSIGN_OR_RETURN(const Nanos first, Run(passes));
      XLA_DEV_ASSIGN_OR_RETURN(const Nanos second, Run(passes));
      passes = bounded(static_cast<double>(passes) * params.Find("compute")->number /
                       static_cast<double>(std::min(first, second)));
    }
    return passes;
  }

  int64_t words = 0;
  plugin::ProgramSource source;
  std::unique_ptr<plugin::LoadedProgram> program;
};

absl::StatusOr<std::unique_ptr<Workload>> SetUpPipeline(PluginContext& group,
                                                        const Params& params) {
  StepPipeline::Options options{.in_flight = static_cast<size_t>(params.integer("in_flight")),
                                .loader_time = params.integer("loader"),
                                .resident = static_cast<size_t>(params.integer("resident")),
                                .carries_state = params.word("donated") != "move"};
  if (params.Find("module") != nullptr) {
    XLA_DEV_ASSIGN_OR_RETURN(const CheckedProgram* const checked,
                             group.Shared<CheckedProgram>(params));
    options.derived = {{checked->checked_against}};
    return StepPipeline::Create(group.client(), *checked->loaded, options);
  }
  XLA_DEV_ASSIGN_OR_RETURN(const MadeUpStep* const step, group.Shared<MadeUpStep>(params));
  options.resident = 1;
  options.derived = {{Number("multiply_adds", Quantity::kCount,
                             static_cast<double>(group.memo()["passes"] * step->words))}};
  return StepPipeline::Create(group.client(), *step->program, options);
}

// Each of these groups has one case, which says what the step is.
absl::StatusOr<std::vector<Group>> PlanUsersSteps(const PlanRequest& request, int64_t in_flight) {
  for (const char* axis : {"upload", "download", "compute", "multiply_adds"}) {
    if (request.choices.IsSet(axis))
      return InvalidArgument("your program decides {}, so it cannot be set", axis);
  }
  std::vector<Group> groups;
  for (const UserProgram& program : request.programs) {
    const plugin::ProgramSurvey survey = program.survey.value_or(plugin::ProgramSurvey{SIZE_MAX});
    for (const Param& resident : request.choices.Numbers("resident", {0})) {
      if (std::cmp_greater(resident.integer(), survey.inputs)) {
        return InvalidArgument("{} has only {} inputs that could be resident", program.label,
                               survey.inputs);
      }
      for (const Param& donated : request.choices.Words("donated", {"stay"})) {
        Params params{{Runtime(), Word("module", program.label), resident}};
        if (survey.donates) params.list.push_back(donated);
        Group& group = groups.emplace_back(PlanProgramGroup({&program}, in_flight));
        group.cases = {PlanProgramCase(program, params)};
        if (!survey.donates) break;
      }
    }
  }
  return groups;
}

absl::StatusOr<std::vector<Group>> PlanMadeUpSteps(const PlanRequest& request, int64_t in_flight) {
  const Choices& choices = request.choices;
  for (const char* axis : {"resident", "donated"}) {
    if (choices.IsSet(axis)) return InvalidArgument("the axis {} needs --program", axis);
  }
  if (choices.IsSet("compute") && choices.IsSet("multiply_adds"))
    return InvalidArgument("set either compute or multiply_adds, not both");
  std::vector<Params> amounts;
  for (const char* axis : {"compute", "multiply_adds"}) {
    for (const Param& amount : choices.Numbers(axis, {})) amounts.push_back({{amount}});
  }
  amounts.resize(std::max<size_t>(amounts.size(), 1));

  std::vector<Group> groups;
  for (const Params& amount : amounts) {
    for (const Param& upload : choices.Numbers("upload", {4 * kMiB})) {
      for (const Param& download : choices.Numbers("download", {upload.number})) {
        Params params{{Runtime(), upload, download}};
        params.list.insert(params.list.end(), amount.list.begin(), amount.list.end());
        const int64_t bytes = in_flight * (upload.integer() + download.integer());
        groups.push_back({.cases = {{params}},
                          .device_bytes = bytes,
                          .host_bytes = bytes,
                          .user_chose_size = choices.IsSet("upload") || choices.IsSet("download"),
                          .long_turn = 4 * in_flight * amount.integer("compute")});
      }
    }
  }
  return groups;
}

absl::StatusOr<std::vector<Group>> PlanPipelines(const PlanRequest& request) {
  const Choices& choices = request.choices;
  std::vector<Param> depths = choices.Numbers("in_flight", {1, 2, 4});
  // One at a time is what the others are measured against.
  const Param one = Number("in_flight", Quantity::kCount, 1);
  std::erase(depths, one);
  depths.insert(depths.begin(), one);
  int64_t all_in_flight = 0;
  for (const Param& depth : depths) all_in_flight += depth.integer() + 1;

  const bool made_up = request.programs.empty();
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Group> steps,
                           (made_up ? PlanMadeUpSteps : PlanUsersSteps)(request, all_in_flight));
  const bool by_default = made_up && !choices.IsSet("compute") && !choices.IsSet("upload");
  std::vector<Group> groups;
  for (const Group& step : steps) {
    for (const Param& loader : choices.Numbers("loader", {0, by_default ? 2e6 : 0})) {
      Group& group = groups.emplace_back(step);
      group.long_turn += 4 * all_in_flight * loader.integer();
      group.cases.clear();
      for (const Param& depth : depths) {
        Case& added = group.cases.emplace_back(step.cases.front());
        if (loader.number > 0) added.params.list.push_back(loader);
        added.params.list.push_back(depth);
        added.is_baseline = depth == one;
        if (!added.failure.empty()) break;
      }
    }
  }
  return groups;
}

std::string DescribeStep(const CaseResult& result) {
  const Params& params = result.params;
  std::string text =
      params.Find("module") != nullptr ? std::string(params.word("module")) : "a step";
  if (params.integer("resident") > 0)
    text += fmt::format(" with {} resident", params.integer("resident"));
  if (params.word("donated") == "move") text += ", with its state moved";
  text +=
      fmt::format(" (up {} in {}, runs {}, down {} in {})", FormatBytes(params.integer("upload")),
                  FormatDuration(result.TypicalNote(streams::kUploadNote)),
                  FormatDuration(result.TypicalNote(streams::kComputeNote)),
                  FormatBytes(params.integer("download")),
                  FormatDuration(result.TypicalNote(streams::kDownloadNote)));
  const Param* const loader = params.Find("loader");
  return loader == nullptr ? text : fmt::format("{} after a loader of {}", text, loader->Display());
}

std::vector<Finding> ConcludePipelines(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const Measured& depths :
       GroupedBy(Compared(cases), {"module", "resident", "donated", "upload", "download", "compute",
                                   "multiply_adds", "loader"})) {
    // The fewest in flight that no more clearly beat, since each costs memory.
    const CaseResult* best = nullptr;
    for (const CaseResult* one : SortedBy(depths, "in_flight")) {
      if (best == nullptr || one->speed->low > best->speed->estimate * kWorthwhile) best = one;
    }
    const int64_t depth = best->params.integer("in_flight");
    const bool pays = IsClearlyAbove(*best->speed);
    findings.push_back(AsAnswer(
        {fmt::format("For {}, {} steps in flight {}: {} the throughput of one.",
                     DescribeStep(BaselineOf(cases, *best)), depth,
                     pays                           ? "pay"
                     : IsClearlyBelow(*best->speed) ? "cost"
                                                    : "make no clear difference",
                     FormatTimes(*best->speed)),
         best->speed, best->params.ToFacts()},
        pays ? fmt::format("Keep {} steps launched, and read each result that much later.", depth)
             : ""));
  }
  if (findings.empty()) return {NothingCompared("more than one step in flight")};
  return findings;
}

}  // namespace

Scenario StreamsScenario() {
  std::vector<Axis> axes = streams::Axes();
  std::erase_if(
      axes, [](const Axis& axis) { return axis.name == "mode" || axis.name == "compute_ratio"; });
  std::ranges::find(axes, "in_flight", &Axis::name)->help =
      "how many steps may be on their way at once";
  return {
      .name = "streams",
      .question = "Does it pay to keep several steps in flight?",
      .axes = axes,
      .table = {.params = {"module", "resident", "donated", "compute", "multiply_adds", "upload",
                           "download", "loader", "in_flight"},
                .figures = {{"upload", streams::kUploadNote, Quantity::kTime},
                            {"run", streams::kComputeNote, Quantity::kTime},
                            {"download", streams::kDownloadNote, Quantity::kTime}},
                .speed_header = "against one",
                .caption = "The time is from one step to the next, and the latencies are one "
                           "step's. Each stage's time is of it alone."},
      .plan = PlanPipelines,
      .set_up_on_plugin = SetUpPipeline,
      .conclude = ConcludePipelines,
      .modules = Scenario::Modules::kUsed,
  };
}

}  // namespace xla_dev::bench::on_plugin
