#include "scenarios/bench/harness/survey.h"

#include <algorithm>

#include "scenarios/engine/choose_engine.h"
#include "scenarios/workloads/array_files.h"
#include "system/stop_signal.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/parser.h"

namespace xla_dev::bench {
namespace {

absl::Status CheckFlags(engine::Surveyor& surveyor, const std::string& platform,
                        const Selection& selection) {
  for (const std::string& set : selection.sets) {
    const std::string name(Trim(set.substr(0, set.find('='))));
    if (!IsXlaFlag(name)) continue;
    // XLA takes the flags of every platform without a word.
    if (platform == "cpu" ? name.starts_with("xla_gpu_") || name.starts_with("xla_tpu_")
                          : name.starts_with("xla_cpu_")) {
      return InvalidArgument("--set {}: it has no effect on {}", Quote(name), platform);
    }
    for (const std::string& value : SplitValues(set.substr(set.find('=') + 1))) {
      const absl::Status status = surveyor.CheckFlag(name, value);
      if (absl::IsInvalidArgument(status)) return Annotate(status, "--set " + Quote(set));
    }
  }
  return absl::OkStatus();
}

absl::Status TryPrograms(engine::Surveyor& surveyor, const Survey::Request& request,
                         Survey& survey) {
  std::vector<absl::Status> refusals;
  for (UserProgram& program : survey.programs) {
    request.observer(fmt::format("compiling {}, and running it once", program.label));
    const auto tried = surveyor.TryProgram(program.source, request.timeout);
    if (StopSignal() != 0) return Aborted("interrupted");
    program.survey = tried.value_or(engine::ProgramSurvey());
    program.failure = Message(tried.status());
    if (absl::IsInvalidArgument(tried.status()))
      refusals.push_back(Annotate(tried.status(), program.label));
  }
  if (!refusals.empty() && refusals.size() == survey.programs.size()) return refusals.front();
  const auto has_rates = [](const UserProgram& program) { return program.survey.has_counted_work; };
  // If measuring the peaks fails, only the shares of them are left out.
  if (request.measures_peaks && std::ranges::any_of(survey.programs, has_rates))
    survey.peaks = surveyor.MeasurePeaks().value_or(engine::Peaks());
  return absl::OkStatus();
}

// The same hardware as the runtime describes it, which is in more detail than XLA does.
std::optional<DeviceList> FindOwnDevices(const pjrt::XlaDescription& xla, Nanos timeout) {
  DeviceRequest request{.platform = engine::OwnPlatformFor(xla.platform).value_or(""),
                        .timeout = timeout};
  if (request.platform.empty()) return std::nullopt;
  for (const DeviceDescription& device : xla.devices) request.ordinals.push_back(device.ordinal);
  absl::StatusOr<DeviceList> found = RequestDevices(request);
  if (!found.ok() || !found->unusable.empty()) return std::nullopt;
  return *std::move(found);
}

absl::Status SurveyRuntime(DeviceRequest request, const Selection& selection, Survey& survey) {
  request.compiles = !survey.programs.empty() || selection.scenarios.empty() ||
                     std::ranges::count(selection.scenarios, "launch") > 0;
  request.multiplies = std::ranges::any_of(
      survey.programs, [](const UserProgram& one) { return one.survey.multiplies_matrices; });
  XLA_DEV_ASSIGN_OR_RETURN(survey.found, RequestDevices(request));
  const bool asked_for = request.all_devices || !request.ordinals.empty();
  for (const UnusableDevice& device : survey.found.unusable) {
    const std::string text = fmt::format("{}:{} cannot be used: {}", survey.found.platform,
                                         device.ordinal, device.cause);
    if (asked_for || survey.found.devices.empty()) return Unavailable("{}", text);
    survey.warnings.push_back(text);
  }
  return absl::OkStatus();
}

absl::Status SurveyXla(const Survey::Request& request, const Selection& selection, Survey& survey) {
  {
    engine::Surveyor surveyor(request.engine, request.devices);
    XLA_DEV_ASSIGN_OR_RETURN(survey.xla, surveyor.Describe());
    XLA_DEV_RETURN_IF_ERROR(CheckFlags(surveyor, survey.xla->description.platform, selection));
    XLA_DEV_RETURN_IF_ERROR(TryPrograms(surveyor, request, survey));
  }  // The surveyor's worker must be gone, or it would count as another process on the GPU.
  const std::optional<DeviceList> own =
      FindOwnDevices(survey.xla->description, request.devices.timeout);
  survey.has_own_devices = own.has_value();
  survey.found = own.value_or(survey.xla->ToDeviceList());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Survey> Survey::Take(const Request& request, const Selection& selection,
                                    std::vector<UserProgram> programs) {
  Survey survey{.programs = std::move(programs)};
  request.observer("opening the device");
  XLA_DEV_RETURN_IF_ERROR(request.engine.kind == EngineKind::kRuntime
                              ? SurveyRuntime(request.devices, selection, survey)
                              : SurveyXla(request, selection, survey));
  return survey;
}

int Survey::MostDevicesOfPrograms() const {
  int most = 1;
  for (const UserProgram& program : programs) {
    if (program.failure.empty()) most = std::max(most, program.source.program.devices());
  }
  return most;
}

absl::StatusOr<engine::ProgramSurvey> SurveyOnRuntime(const engine::ProgramSource& source) {
  const auto parsed = ParseHlo(source.hlo_text, source.path);
  XLA_DEV_RETURN_IF_ERROR(ExplainUncompiled(parsed.status()));
  const HloModule& module = **parsed;
  const absl::StatusOr<compiler::Schedule> schedule = MakeSchedule(module);
  XLA_DEV_RETURN_IF_ERROR(Annotate(ExplainUncompiled(schedule.status()), Printable(source.path)));
  if (schedule->steps.empty())
    return InvalidArgument("{} has no result to compute", Quote(source.path));

  constexpr size_t kMostBytes = size_t{1} << 56;
  engine::ProgramSurvey survey{
      .inputs = module.ParameterArrays().size(),
      .donates = !module.donations.empty(),
      .input_bytes = TotalBytes(module.ParameterArrays()),
      .result_bytes = TotalBytes(module.ResultArrays()),
      // These two only set time limits. They allow for a slow compiler, and for the evaluator.
      .compile_time = std::ssize(schedule->steps) * 20 * kMillisecond,
      .step_time = static_cast<Nanos>(std::min(2 * CountWork(*schedule).flops, 1e15)),
      .multiplies_matrices = std::ranges::any_of(schedule->steps, [](const compiler::Step& step) {
        return std::holds_alternative<compiler::MatMul>(step.work);
      })};
  survey.device_bytes = survey.input_bytes + survey.result_bytes +
                        static_cast<int64_t>(std::min(schedule->scratch_bytes, kMostBytes));
  if (source.has_random_inputs()) return survey;
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> inputs,
                           ReadInputs(module, source.input_files));
  survey.inputs_id = engine::ChecksumOfInputs(inputs);
  return survey;
}

absl::Status ExplainUncompiled(const absl::Status& error) {
  if (!absl::IsUnimplemented(error)) return error;
  return Unimplemented(
      "{}\nxla-dev's own compiler cannot time this module. For real XLA, give it to --program, or "
      "save StableHLO for that:\n{}",
      Message(error), engine::kSaveStableHlo);
}

}  // namespace xla_dev::bench
