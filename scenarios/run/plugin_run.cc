#include "scenarios/run/plugin_run.h"

#include "reports/formats/chrome_trace.h"
#include "scenarios/plugin/array_files.h"
#include "scenarios/plugin/loaded_program.h"
#include "scenarios/run/device_run.h"

namespace xla_dev::run {
namespace {

class PluginRun {
 public:
  explicit PluginRun(Worker& worker) : worker_(worker) {}

  absl::StatusOr<PluginReply> Answer(const PluginRequest& request) {
    using enum PluginRequest::Stage;
    XLA_DEV_ASSIGN_OR_RETURN(client_, worker_.OpenClient(request.client));
    if (request.stage == kCompile) XLA_DEV_RETURN_IF_ERROR(Compile(request.source));
    if (request.stage == kRun) XLA_DEV_RETURN_IF_ERROR(Run());
    if (request.stage == kRun && request.traces) XLA_DEV_RETURN_IF_ERROR(Trace());
    for (size_t i = 0; request.stage == kWrite && i < request.paths.size(); ++i) {
      XLA_DEV_RETURN_IF_ERROR(plugin::WriteArray(
          request.paths[i], program_->signature().results[i].whole, program_->results()[i]));
    }
    return reply_;
  }

 private:
  absl::Status Compile(const plugin::ProgramSource& source) {
    source_ = source;
    source_.hlo_text.clear();  // The evaluator is too slow for a command that is only to run it.
    XLA_DEV_ASSIGN_OR_RETURN(program_, plugin::LoadedProgram::Compile(*client_, source_));
    const pjrt::Signature& signature = program_->signature();
    reply_ = {.name = signature.name,
              .platform = client_->description().platform,
              .has_profiler = client_->description().has_profiler,
              .compile_time = program_->executable().compile_time};
    for (const pjrt::Placement& input :
         std::span(signature.parameters).subspan(program_->hidden_parameters()))
      reply_.input_types.push_back(input.whole.ToString());
    for (const pjrt::Placement& result : signature.results)
      reply_.result_types.push_back(result.whole.ToString());
    return absl::OkStatus();
  }

  absl::Status Run() {
    XLA_DEV_RETURN_IF_ERROR(program_->RunFirst());
    reply_.run_time = program_->first_run_time();
    const auto reference = program_->CheckResults();
    if (!absl::IsDataLoss(reference.status())) XLA_DEV_RETURN_IF_ERROR(reference.status());
    reply_.checked_against = reference.ok() ? reference->value_or("") : "";
    reply_.mismatch = Message(reference.status());
    for (size_t i = 0; i < program_->results().size(); ++i) {
      const pjrt::ElementType& element = *program_->signature().results[i].whole.element;
      const char* const form = element.is_complex()  ? "parts: "
                               : element.is_narrow() ? "bytes: "
                                                     : "";
      reply_.previews.push_back(form + Preview(program_->results()[i]));
    }
    return absl::OkStatus();
  }

  absl::Status Trace() {
    pjrt::Stepper stepper(*client_, program_->executable());
    XLA_DEV_RETURN_IF_ERROR(program_->UploadInputs(stepper));
    XLA_DEV_ASSIGN_OR_RETURN(reply_.timeline,
                             client_->Profile([&] { return stepper.Step(); }, kMostTracedSpans));
    return absl::OkStatus();
  }

  Worker& worker_;
  pjrt::Client* client_ = nullptr;
  plugin::ProgramSource source_;
  std::unique_ptr<plugin::LoadedProgram> program_;
  PluginReply reply_;
};

}  // namespace

absl::Status Serve(Worker& worker) {
  PluginRun run(worker);
  return worker.Serve<PluginRequest>(
      [&](const PluginRequest& request) { return run.Answer(request); });
}

}  // namespace xla_dev::run
