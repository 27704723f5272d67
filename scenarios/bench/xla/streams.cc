#include "scenarios/bench/streams/streams.h"

#include <algorithm>

#include "scenarios/bench/shared/queries.h"
#include "scenarios/bench/xla/program_runs.h"
#include "scenarios/engine/small_programs.h"
#include "scenarios/worker/environment.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench::on_xla {
namespace {

absl::StatusOr<std::unique_ptr<engine::LoadedProgram>> RunPasses(pjrt::Xla& xla,
                                                                 const Params& params,
                                                                 int64_t passes) {
  XLA_DEV_ASSIGN_OR_RETURN(
      auto program, engine::LoadedProgram::Load(
                        xla, {.program = engine::MultiplyAdd(passes, params.integer("upload") / 4,
                                                             params.integer("download") / 4)}));
  XLA_DEV_RETURN_IF_ERROR(program->RunFirst());
  return program;
}

absl::StatusOr<int64_t> ChoosePasses(pjrt::Xla& xla, const Params& params) {
  const auto bounded = [](double passes) { return std::llround(std::clamp(passes, 1.0, 1e9)); };
  std::optional<int64_t> work = FindSharedWork(params.Name("streams"));
  if (params.Find("multiply_adds") != nullptr) work = params.integer("multiply_adds");
  if (work) return bounded(4 * static_cast<double>(*work) / params.Find("upload")->number);
  int64_t passes = 32;
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts && params.Find("compute") != nullptr; ++attempt) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto program, RunPasses(xla, params, passes));
    XLA_DEV_ASSIGN_OR_RETURN(const auto stepper, program->NewStepper(program->executable()));
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos shortest, stepper->TimeShortestStep(/*steps=*/3));
    passes = bounded(static_cast<double>(passes) * params.Find("compute")->number /
                     static_cast<double>(shortest));
  }
  return passes;
}

// Makes a step that stands for the user's, where there is no program.
absl::StatusOr<std::unique_ptr<engine::LoadedProgram>> MakeUpStep(XlaTestbed& group,
                                                                  const Params& params) {
  // Every process must do the work that the first one chose.
  int64_t& passes = group.calibration()["passes"];
  if (passes == 0) {
    XLA_DEV_ASSIGN_OR_RETURN(passes, ChoosePasses(group.xla(), params));
  }
  XLA_DEV_ASSIGN_OR_RETURN(auto program, RunPasses(group.xla(), params, passes));
  const std::vector<Literal>& inputs = program->inputs().arrays();
  std::vector<uint32_t> expected(inputs[1].data<uint32_t>().begin(),
                                 inputs[1].data<uint32_t>().end());
  engine::MultiplyAddOnHost(passes, inputs[0].data<uint32_t>().front(), expected);
  expected.resize(params.integer("download") / 4);
  if (!std::ranges::equal(expected, program->results().front().data<uint32_t>()))
    return DataLoss("the step's result is wrong");
  return program;
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpPipeline(XlaTestbed& group, const Params& params) {
  PipelineOptions options{.in_flight = static_cast<size_t>(params.integer("in_flight")),
                          .loader_time = params.integer("loader"),
                          .resident = static_cast<size_t>(params.integer("resident")),
                          .carries_state = params.word("donated") != "move"};
  if (params.Find("module") != nullptr) {
    XLA_DEV_ASSIGN_OR_RETURN(const CheckedProgram* const checked, group.ProgramOf(params));
    options.spare_steps = SpareSteps(checked->survey);
    options.derived = CheckParams(checked->survey.check);
    return MakeStepPipeline(*checked->loaded, options);
  }
  XLA_DEV_ASSIGN_OR_RETURN(const engine::LoadedProgram* const step,
                           group.Shared(MakeUpStep, group, params));
  options.resident = 1;
  options.derived = {{Number(
      "multiply_adds", Quantity::kCount,
      static_cast<double>(group.calibration()["passes"]) * params.Find("upload")->number / 4)}};
  return MakeStepPipeline(*step, options);
}

// Gives a group for each kind of step, with one case that PlanPipelines copies for each depth.
absl::StatusOr<std::vector<Group>> PlanUsersSteps(const PlanRequest& request, int64_t in_flight) {
  for (const char* axis : {"upload", "download", "compute", "multiply_adds"}) {
    if (request.choices.IsSet(axis))
      return InvalidArgument("your program decides {}, so it cannot be set", axis);
  }
  std::vector<Group> groups;
  for (const UserProgram& program : request.programs) {
    const engine::ProgramSurvey& survey = program.survey;
    for (const Param& donated : request.choices.Words("donated", {"stay"})) {
      const bool stays = donated.word == "stay" || !survey.donates;
      for (const Param& resident : request.choices.Numbers(
               "resident", {stays ? static_cast<double>(survey.resident) : 0})) {
        if (program.failure.empty() && std::cmp_greater(resident.integer(), survey.inputs)) {
          return InvalidArgument("{} has only {} inputs that could be resident", program.label,
                                 survey.inputs);
        }
        Params params{{Runtime(request), Word("module", program.label), resident}};
        if (survey.donates) params.list.push_back(donated);
        Group& group = groups.emplace_back(PlanProgramGroup({&program}, in_flight));
        group.user_chose_size = request.named;
        group.cases = {PlanProgramCase(program, params)};
        if (stays && survey.state_decides_work) {
          group.cases.front().skip_reason =
              "its state decides how much work a step does, so later steps could do far less than "
              "the first. --set donated=move uploads the state for each";
        }
      }
      if (!survey.donates) break;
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
        const Params params = Params{{Runtime(request), upload, download}}.With(amount.list);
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
  // Each step in flight costs its time and its memory.
  const bool is_frugal = std::ranges::any_of(request.programs, [&](const UserProgram& program) {
    return request.quick || program.survey.result_bytes > 32 * kMiB;
  });
  std::vector<Param> depths = choices.Numbers("in_flight", {1, 2, is_frugal ? 2.0 : 4.0});
  // One step in flight is the baseline, so it always runs, and comes first.
  const Param one = Number("in_flight", Quantity::kCount, 1);
  std::erase(depths, one);
  depths.insert(depths.begin(), one);
  const int64_t most_in_flight = std::ranges::max(depths, {}, &Param::number).integer() + 1;

  const bool made_up = request.programs.empty();
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Group> steps,
                           (made_up ? PlanMadeUpSteps : PlanUsersSteps)(request, most_in_flight));
  const bool by_default = made_up && !choices.IsSet("compute") && !choices.IsSet("upload");
  std::vector<Group> groups;
  for (const Group& step : steps) {
    for (const Param& loader : choices.Numbers("loader", {0, by_default ? 2e6 : 0})) {
      Group& group = groups.emplace_back(step);
      group.long_turn += 4 * most_in_flight * loader.integer();
      group.cases.clear();
      for (const Param& depth : depths) {
        Case& added = group.cases.emplace_back(step.cases.front());
        if (loader.number > 0) added.params.list.push_back(loader);
        added.params.list.push_back(depth);
        added.is_baseline = depth == one;
        if (!added.failure.empty() || !added.skip_reason.empty()) break;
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
    text += fmt::format(" with its first {} kept on the device",
                        params.integer("resident") == 1
                            ? "input"
                            : FormatCount(params.integer("resident"), "input"));
  if (params.word("donated") == "move") text += ", with its state moved";
  text += fmt::format(" (uploads {} in {}, runs {}, downloads {} in {})",
                      FormatBytes(params.integer("upload")),
                      FormatDuration(result.TypicalNote(streams::kUploadNote)),
                      FormatDuration(result.TypicalNote(streams::kComputeNote)),
                      FormatBytes(params.integer("download")),
                      FormatDuration(result.TypicalNote(streams::kDownloadNote)));
  const Param* const loader = params.Find("loader");
  return loader == nullptr ? text : fmt::format("{} after a loader of {}", text, loader->Display());
}

// On a GPU, a loop of unknown length keeps the launch from returning.
std::string DescribeBlocking(const CaseResult& result) {
  const double launch = result.TypicalNote(kLaunchNote);
  if (launch < 200 * kMicrosecond || launch < 0.8 * result.TypicalNote(streams::kComputeNote))
    return "";
  return fmt::format(
      " Launching the step keeps the host busy for {} of the step's time, so little can overlap "
      "it.",
      FormatDuration(launch));
}

std::vector<Finding> ConcludePipelines(const Measured& cases, const DeviceDescription& /*device*/) {
  std::vector<Finding> findings;
  for (const Measured& depths :
       GroupedBy(Compared(cases), {"module", "resident", "donated", "upload", "download", "compute",
                                   "multiply_adds", "loader"})) {
    // Picks the fewest in flight that no larger number clearly beats, since each costs memory.
    const CaseResult* best = nullptr;
    for (const CaseResult* one : SortedBy(depths, "in_flight")) {
      if (best == nullptr || one->speed->low > best->speed->estimate * kWorthwhile) best = one;
    }
    const int64_t depth = best->params.integer("in_flight");
    const bool pays = IsClearlyAbove(*best->speed);
    const CaseResult& alone = BaselineOf(cases, *best);
    findings.push_back(
        AsAnswer({fmt::format("For {}, {} steps in flight {}: {} the throughput of one.{}",
                              DescribeStep(alone), depth,
                              pays                           ? "pay"
                              : IsClearlyBelow(*best->speed) ? "cost"
                                                             : "make no clear difference",
                              FormatTimes(*best->speed), pays ? "" : DescribeBlocking(alone)),
                  best->speed, best->params.ToFacts()},
                 pays ? fmt::format("Launch the next {} before you read this one's results.",
                                    depth == 2 ? "step" : FormatCount(depth - 1, "step"))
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
                           "step's. The first row has each stage's time alone."},
      .plan = PlanPipelines,
      .set_up = SetUpPipeline,
      .conclude = ConcludePipelines,
      .modules = Scenario::Modules::kUsed,
  };
}

}  // namespace xla_dev::bench::on_xla
