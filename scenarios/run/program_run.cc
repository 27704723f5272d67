#include "scenarios/run/program_run.h"

#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/text.h"
#include "xla_dev/shape/element.h"

namespace xla_dev::run {
namespace {

// Its first few elements.
std::string Preview(const ProgramRun::Result& result) {
  const Literal& array = result.array;
  constexpr int64_t kShown = 4;
  const PrimitiveType type = array.shape().element_type();
  std::vector<std::string> parts;
  for (int64_t i = 0; i < std::min(array.shape().element_count(), kShown); ++i) {
    parts.push_back(FormatElement(type, LoadElement(array.bytes().data(), ByteWidth(type), i)));
  }
  if (array.shape().element_count() > kShown) parts.emplace_back("...");
  const pjrt::ElementType& element = *result.type.element;
  return (element.is_complex()  ? "parts: "
          : element.is_narrow() ? "bytes: "
                                : "") +
         Join(parts, ", ");
}

class RunService {
 public:
  explicit RunService(Worker& worker) : worker_(worker) {}

  absl::StatusOr<RunReply> Answer(const RunRequest& request) {
    worker_.watchdog().Arm(static_cast<size_t>(request.stage), request.timeout);
    if (request.stage == Stage::kOpening) {
      const auto open = request.engine.kind == EngineKind::kRuntime ? OpenOnRuntime : OpenOnXla;
      XLA_DEV_ASSIGN_OR_RETURN(run_, open(worker_, request));
    }
    if (request.stage == Stage::kLoading) XLA_DEV_RETURN_IF_ERROR(run_->Load(request, reply_));
    if (request.stage == Stage::kRunning) XLA_DEV_RETURN_IF_ERROR(Run(request));
    for (size_t i = 0; i < request.paths.size(); ++i)
      XLA_DEV_RETURN_IF_ERROR(
          WriteArrayFile(request.paths[i], results_[i].type, results_[i].array));
    return reply_;
  }

 private:
  absl::Status Run(const RunRequest& request) {
    XLA_DEV_ASSIGN_OR_RETURN(results_, run_->Run(request, reply_));
    std::vector<Literal> arrays;
    for (const ProgramRun::Result& result : results_) {
      reply_.previews.push_back(Preview(result));
      arrays.push_back(result.array);
    }
    reply_.share_not_finite = ShareNotFinite(arrays);
    return absl::OkStatus();
  }

  Worker& worker_;
  std::unique_ptr<ProgramRun> run_;
  std::vector<ProgramRun::Result> results_;
  RunReply reply_;
};

}  // namespace

absl::Status Serve(Worker& worker) {
  RunService service(worker);
  return worker.Serve<RunRequest>(
      [&](const RunRequest& request) { return service.Answer(request); });
}

}  // namespace xla_dev::run
