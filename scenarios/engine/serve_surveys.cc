#include <glib.h>
#include <zlib.h>

#include <algorithm>

#include "pjrt/profile/capture.h"
#include "scenarios/engine/loaded_program.h"
#include "scenarios/engine/small_programs.h"
#include "scenarios/engine/survey.h"
#include "scenarios/worker/environment.h"
#include "system/checksum.h"
#include "system/command_line.h"
#include "xla_dev/base/units.h"

namespace xla_dev::engine {
namespace {

// A script keeps its weights on the device, and uploads a batch. Only in a step that carries state
// can the two be told apart: the batch comes after the state, and its arrays share a first
// dimension.
size_t CountResident(const pjrt::Signature& signature) {
  size_t after_state = 0;
  size_t updated = 0;
  for (size_t i = 0; i < signature.uses.size(); ++i) {
    if (signature.uses[i].updated_as) ++updated;
    if (signature.uses[i].updated_as || IsCarried(signature, i)) after_state = i + 1;
  }
  size_t resident = signature.parameters.size();
  // A function such as x + f(x, w) updates its batch, and gives nothing else.
  if (after_state == 0 || updated == signature.results.size()) return resident;
  for (std::optional<int64_t> batch; resident > after_state; --resident) {
    const auto input = std::span(signature.parameters).subspan(resident - 1, 1);
    const Dimensions& dimensions = input.front().whole.dimensions;
    constexpr int64_t kKeyOrScalar = 16;
    if (StoredBytes(input) <= kKeyOrScalar) continue;
    if (batch.value_or(dimensions.front()) != dimensions.front()) break;
    batch = dimensions.front();
  }
  return resident;
}

ProgramSurvey DescribeProgram(const LoadedProgram& program) {
  const pjrt::Signature& signature = program.signature();
  const ProgramInputs& inputs = program.inputs();
  ProgramSurvey survey{
      .inputs = signature.parameters.size() - inputs.hidden(),
      .input_bytes = StoredBytes(signature.parameters),
      .result_bytes = StoredBytes(signature.results),
      .device_bytes = program.executable().costs.memory,
      .compile_time = program.executable().compile_time,
      .step_time = program.first_run_time(),
      .inputs_id = program.source().has_random_inputs() ? 0 : ChecksumOfInputs(inputs.arrays()),
      .has_counted_work = !signature.has_uncounted_work,
      .resident = CountResident(signature) - inputs.hidden(),
      .remarks = inputs.remarks(),
      .results_id = Fingerprint(program.results()),
      .share_not_finite = ShareNotFinite(program.results())};
  std::vector<size_t> updated;
  for (size_t i = 0; i < signature.uses.size(); ++i) {
    const pjrt::ParameterUse& use = signature.uses[i];
    survey.donates |= use.is_donated;
    survey.state_decides_work |= use.decides_work && IsCarried(signature, i);
    if (!use.updated_as) continue;
    updated.push_back(i);
    survey.updated_bytes += StoredBytes({&signature.parameters[i], 1});
  }
  if (IsText(program.source().program) || !program.xla().description().jaxlib_version.empty())
    survey.updated_inputs = inputs.Name(updated);
  return survey;
}

// The mean times of a step's operations, without each one's slowest run.
absl::StatusOr<profile::Ledger> ProfileSteps(LoadedProgram& program, int steps) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto stepper, program.NewStepper(program.executable()));
  XLA_DEV_ASSIGN_OR_RETURN(const std::string bytes, program.xla().Collect([&] {
    for (int step = 0; step < steps; ++step) {
      XLA_DEV_RETURN_IF_ERROR(program.Restart(*stepper));
      XLA_DEV_RETURN_IF_ERROR(stepper->Step());
    }
    return absl::OkStatus();
  }));
  pjrt::CaptureReader reader;
  XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Capture capture, reader.Read(bytes));
  profile::Ledger ledger;
  for (const pjrt::Capture::Program& one : capture.programs) {
    if (one.name.empty()) continue;
    if (reader.modules.contains(one.id))
      ledger.temporary_bytes = reader.modules.at(one.id).facts().peak_bytes;
    for (const auto& [name, facts, seconds, count, longest] : one.operations) {
      const double usual = count > 1 ? (seconds - longest) * count / (count - 1) : seconds;
      ledger.costs.push_back({profile::LossCause::kSlowOp,
                              {facts.file, facts.line},
                              facts.kind.empty() ? name : facts.kind,
                              usual / steps});
    }
  }
  return ledger;
}

absl::StatusOr<ProgramSurvey> SurveyProgram(pjrt::Xla& xla, const SurveyRequest& request,
                                            Watchdog& watchdog) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto program, LoadedProgram::Load(xla, request.source));
  watchdog.Arm(SurveyRequest::kFirstRun, request.run_limit);
  XLA_DEV_RETURN_IF_ERROR(program->RunFirst());
  // Checking may compile once more, and take several steps.
  watchdog.Arm(
      0, request.run_limit + 16 * (program->first_run_time() + program->executable().compile_time));
  ProgramSurvey survey = DescribeProgram(*program);
  XLA_DEV_ASSIGN_OR_RETURN(survey.check, program->Check(program->results()));
  // A first run can be mostly new memory, or the loading of libraries, above all on a GPU.
  if (survey.step_time < 10 * kSecond || !xla.description().devices.front().runs_on_host) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto second, program->TakeFirstStep(program->executable()));
    survey.step_time = std::min(survey.step_time, second.time);
  }
  // A long loop would make a profile of gigabytes.
  const Nanos longest = survey.has_counted_work ? 10 * kSecond : 300 * kMillisecond;
  const bool is_wanted = !RunsUnderGate() || !VariableOrEmpty(kLedgersVariable).empty();
  const int steps =
      static_cast<int>(std::clamp<Nanos>(150 * kMillisecond / (survey.step_time + 1), 1, 8));
  if (xla.description().has_profiler && survey.step_time < longest && is_wanted)
    survey.ledger = ProfileSteps(*program, steps).value_or(profile::Ledger());
  return survey;
}

// The shortest of a few runs on inputs of zeros, in seconds.
absl::StatusOr<double> ShortestRun(pjrt::Xla& xla, const pjrt::Program& program) {
  XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Executable executable, xla.Compile(program, {}));
  XLA_DEV_ASSIGN_OR_RETURN(const auto stepper, xla.NewStepper(executable, /*carries_state=*/true));
  for (size_t i = 0; i < executable.signature.parameters.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal zeros,
                             CreateArray(executable.signature.parameters[i].shard));
    XLA_DEV_RETURN_IF_ERROR(stepper->Upload(i, {zeros}));
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Nanos shortest, stepper->TimeShortestStep(/*steps=*/6));
  return static_cast<double>(shortest) / kSecond;
}

// The peaks are measured, since not every device has a known rating, and no CPU has one.
absl::StatusOr<Peaks> FindPeaks(pjrt::Xla& xla) {
  const bool on_host = xla.description().devices.front().runs_on_host;
  const int64_t size = on_host ? 1024 : 8192;
  const int64_t bytes = on_host ? 256 * kMiB : kGiB;
  if (xla.description().devices.front().free_memory < 4 * bytes) return Peaks();
  XLA_DEV_ASSIGN_OR_RETURN(const double product,
                           ShortestRun(xla, MatrixProduct(size, on_host ? "f32" : "bf16")));
  XLA_DEV_ASSIGN_OR_RETURN(const double pass,
                           ShortestRun(xla, AddOne(bytes / 4, 1, /*donates=*/true)));
  return Peaks{static_cast<double>(2 * size * size * size) / product,
               static_cast<double>(2 * bytes) / pass};
}

absl::StatusOr<SurveyReply> AnswerSurvey(Worker& worker, const SurveyRequest& request) {
  using enum SurveyRequest::Subject;
  XLA_DEV_ASSIGN_OR_RETURN(pjrt::Xla* const xla, worker.OpenXla(request.xla));
  SurveyReply reply;
  if (request.subject == kXla) {
    reply.xla.description = xla->description();
    XLA_DEV_ASSIGN_OR_RETURN(reply.xla.checksum,
                             ChecksumOfEngine(request.xla.engine, xla->description()));
  } else if (request.subject == kFlags) {
    const absl::Status status = xla->Compile(AddOne(1, 1, false), request.flags).status();
    if (!status.ok()) return InvalidArgument("{}", Message(status));
  } else if (request.subject == kProgram) {
    XLA_DEV_ASSIGN_OR_RETURN(reply.program, SurveyProgram(*xla, request, worker.watchdog()));
  } else if (request.subject == kText) {
    XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Program text, xla->AsText(request.source.program));
    reply.text = text.code;
  } else {
    XLA_DEV_ASSIGN_OR_RETURN(reply.peaks, FindPeaks(*xla));
  }
  return reply;
}

}  // namespace

absl::StatusOr<uint32_t> ChecksumOfEngine(const Engine& engine, const pjrt::XlaDescription& xla) {
  if (const std::string& version = xla.jaxlib_version; !version.empty()) return Checksum(version);
  g_autoptr(GError) error = nullptr;
  g_autoptr(GMappedFile) file =
      g_mapped_file_new(engine.plugin.path.c_str(), /*writable=*/FALSE, &error);
  if (file == nullptr) return InvalidArgument("{}", error->message);
  return Checksum({g_mapped_file_get_contents(file), g_mapped_file_get_length(file)});
}

uint32_t ChecksumOfInputs(std::span<const Literal> arrays) {
  uLong checksum = 0;
  for (const Literal& array : arrays) {
    if (!array.bytes().empty())
      checksum = crc32_z(checksum, array.data<const Bytef>().data(), array.bytes().size());
  }
  return checksum;
}

absl::Status ServeSurveys(Worker& worker) {
  return worker.Serve<SurveyRequest>(
      [&](const SurveyRequest& request) { return AnswerSurvey(worker, request); });
}

}  // namespace xla_dev::engine
