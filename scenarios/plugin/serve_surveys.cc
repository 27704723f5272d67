#include <glib.h>
#include <zlib.h>

#include <algorithm>

#include "scenarios/plugin/loaded_program.h"
#include "scenarios/plugin/small_programs.h"
#include "scenarios/plugin/survey.h"
#include "xla_dev/base/units.h"

namespace xla_dev::plugin {
namespace {

absl::StatusOr<uint32_t> ChecksumOf(const std::string& path) {
  g_autoptr(GError) error = nullptr;
  g_autoptr(GMappedFile) file = g_mapped_file_new(path.c_str(), /*writable=*/FALSE, &error);
  if (file == nullptr) return InvalidArgument("{}", error->message);
  return crc32_z(0, reinterpret_cast<const Bytef*>(g_mapped_file_get_contents(file)),
                 g_mapped_file_get_length(file));
}

absl::StatusOr<ProgramSurvey> SurveyProgram(pjrt::Client& client, const ProgramSource& source) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto program, LoadedProgram::Compile(client, source));
  XLA_DEV_RETURN_IF_ERROR(program->RunFirst());
  const pjrt::Signature& signature = program->signature();
  ProgramSurvey survey{
      .inputs = signature.parameters.size() - program->hidden_parameters(),
      .donates = std::ranges::any_of(signature.overwritten_by, &std::optional<size_t>::has_value),
      .device_bytes = program->executable().costs.memory,
      .compile_time = program->executable().compile_time,
      .first_run_time = program->first_run_time()};
  for (const auto* arrays : {&signature.parameters, &signature.results}) {
    for (const pjrt::Placement& array : *arrays)
      survey.array_bytes += static_cast<int64_t>(array.whole.Stored()->byte_size());
  }
  return survey;
}

// In seconds, on zeros.
absl::StatusOr<double> ShortestRun(pjrt::Client& client, const pjrt::Program& program) {
  XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Executable executable, client.Compile(program));
  pjrt::Stepper stepper(client, executable);
  for (size_t i = 0; i < executable.signature.parameters.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal zeros,
                             CreateArray(executable.signature.parameters[i].shard));
    XLA_DEV_RETURN_IF_ERROR(stepper.Upload(i, {zeros}));
  }
  constexpr int kRuns = 6;
  Nanos shortest = INT64_MAX;
  for (int run = 0; run < kRuns; ++run) {
    const Nanos start = Now();
    XLA_DEV_RETURN_IF_ERROR(stepper.Step());
    shortest = std::min(shortest, Now() - start);
  }
  return static_cast<double>(shortest) / kSecond;
}

// No vendor's rating is known for every plug-in's device, and none for a CPU.
absl::StatusOr<Peaks> FindPeaks(pjrt::Client& client) {
  const bool on_host = client.description().devices.front().runs_on_host;
  const int64_t size = on_host ? 1024 : 8192;
  const int64_t bytes = on_host ? 256 * kMiB : kGiB;
  if (client.description().devices.front().free_memory < 4 * bytes) return Peaks();
  XLA_DEV_ASSIGN_OR_RETURN(const double product,
                           ShortestRun(client, MatrixProduct(size, on_host ? "f32" : "bf16")));
  XLA_DEV_ASSIGN_OR_RETURN(const double pass,
                           ShortestRun(client, AddOne(bytes / 4, 1, /*donates=*/true)));
  return Peaks{static_cast<double>(2 * size * size * size) / product,
               static_cast<double>(2 * bytes) / pass};
}

absl::StatusOr<SurveyReply> AnswerSurvey(Worker& worker, const SurveyRequest& request) {
  using enum SurveyRequest::Subject;
  XLA_DEV_ASSIGN_OR_RETURN(pjrt::Client* const client, worker.OpenClient(request.client));
  SurveyReply reply;
  if (request.subject == kPlugin) {
    reply.plugin.description = client->description();
    XLA_DEV_ASSIGN_OR_RETURN(reply.plugin.checksum, ChecksumOf(request.client.plugin.path));
  } else if (request.subject == kFlags) {
    const absl::Status status = client->Compile(AddOne(1, 1, false), request.flags).status();
    if (!status.ok()) return InvalidArgument("{}", Message(status));
  } else if (request.subject == kProgram) {
    XLA_DEV_ASSIGN_OR_RETURN(reply.program, SurveyProgram(*client, request.source));
  } else {
    XLA_DEV_ASSIGN_OR_RETURN(reply.peaks, FindPeaks(*client));
  }
  return reply;
}

}  // namespace

absl::Status ServeSurveys(Worker& worker) {
  return worker.Serve<SurveyRequest>(
      [&](const SurveyRequest& request) { return AnswerSurvey(worker, request); });
}

}  // namespace xla_dev::plugin
