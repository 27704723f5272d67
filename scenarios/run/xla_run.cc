#include "reports/formats/chrome_trace.h"
#include "scenarios/engine/survey.h"
#include "scenarios/run/program_run.h"
#include "xla_dev/base/units.h"

namespace xla_dev::run {
namespace {

class XlaRun final : public ProgramRun {
 public:
  explicit XlaRun(pjrt::Xla& xla) : xla_(xla) {}

  absl::Status Load(const RunRequest& request, RunReply& reply) override {
    engine::ProgramSource source = request.source;
    source.hlo_text.clear();  // The evaluator is too slow for a command that is only to run it.
    XLA_DEV_ASSIGN_OR_RETURN(program_, engine::LoadedProgram::Load(xla_, std::move(source)));
    const pjrt::Signature& signature = program_->signature();
    reply.name = signature.name;
    reply.missing_constants = program_->inputs().remarks().constants;
    for (const pjrt::Placement& input :
         std::span(signature.parameters).subspan(program_->inputs().hidden()))
      reply.input_types.push_back(input.whole.ToString());
    for (const pjrt::Placement& result : signature.results)
      reply.result_types.push_back(result.whole.ToString());
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Result>> Run(const RunRequest& request, RunReply& reply) override {
    XLA_DEV_RETURN_IF_ERROR(program_->RunFirst());
    const pjrt::Executable& executable = program_->executable();
    reply.how = fmt::format(
        "compiled by {}{} in {}; this first run took {}.",
        engine::NameInSentence(xla_.description()),
        executable.devices > 1 ? fmt::format(" for {} devices", executable.devices) : "",
        FormatDuration(static_cast<double>(executable.compile_time)),
        FormatDuration(static_cast<double>(program_->first_run_time())));
    const absl::StatusOr<engine::ResultCheck> check = program_->Check(program_->results());
    if (!absl::IsDataLoss(check.status())) XLA_DEV_RETURN_IF_ERROR(check.status());
    reply.check = check.value_or(engine::ResultCheck());
    reply.mismatch = Message(check.status());
    if (request.traces) XLA_DEV_RETURN_IF_ERROR(Trace(reply));

    std::vector<Result> results;
    for (size_t i = 0; i < program_->results().size(); ++i)
      results.push_back({executable.signature.results[i].whole, program_->results()[i]});
    return results;
  }

 private:
  absl::Status Trace(RunReply& reply) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto stepper, program_->NewStepper(program_->executable()));
    XLA_DEV_RETURN_IF_ERROR(program_->Restart(*stepper));
    XLA_DEV_ASSIGN_OR_RETURN(reply.timeline,
                             xla_.Profile([&] { return stepper->Step(); }, kMostTracedSpans));
    reply.names_operations = xla_.description().has_profiler;
    return absl::OkStatus();
  }

  pjrt::Xla& xla_;
  std::unique_ptr<engine::LoadedProgram> program_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ProgramRun>> OpenOnXla(Worker& worker, const RunRequest& request) {
  const int first = request.ordinals.empty() ? 0 : request.ordinals.front();
  XLA_DEV_ASSIGN_OR_RETURN(pjrt::Xla* const xla,
                           worker.OpenXla({request.engine, first, request.devices}));
  return std::make_unique<XlaRun>(*xla);
}

}  // namespace xla_dev::run
