#include "scenarios/run/program_run.h"

#include <algorithm>
#include <filesystem>

#include <re2/re2.h>

#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/shape/element.h"

namespace xla_dev::run {
namespace {

// The result's first few elements, as text.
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

// Beside arg0.npy, out0.npy is what a program must give for those inputs. So it may be written
// once, from those very inputs, and never replaced.
absl::Status CheckNoSavedCase(const std::filesystem::path& folder,
                              std::span<const std::string> input_files) {
  std::error_code error;
  const auto argument = [&](size_t i) { return folder / fmt::format("arg{}.npy", i); };
  if (!std::filesystem::exists(argument(0), error)) return absl::OkStatus();
  bool has_those_inputs = !input_files.empty();
  for (size_t i = 0; i < input_files.size(); ++i)
    has_those_inputs &= std::filesystem::equivalent(input_files[i], argument(i), error);
  if (has_those_inputs && !std::filesystem::exists(folder / "out0.npy", error))
    return absl::OkStatus();
  return InvalidArgument(
      "{} has arg0.npy, so its outN.npy are the results that are expected for those inputs; choose "
      "another --output-dir. To run on those inputs, name the folder in place of its program",
      Quote(folder.string()));
}

}  // namespace

absl::Status Serve(Worker& worker) {
  RunService service(worker);
  return worker.Serve<RunRequest>(
      [&](const RunRequest& request) { return service.Answer(request); });
}

absl::StatusOr<std::vector<std::string>> PrepareOutputs(const std::string& folder, size_t count,
                                                        std::span<const std::string> input_files) {
  XLA_DEV_RETURN_IF_ERROR(CheckNoSavedCase(folder, input_files));
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return InvalidArgument("cannot make the folder {}: {}", Quote(folder), error.message());
  }
  std::vector<std::string> paths;
  for (size_t i = 0; i < count; ++i) {
    paths.push_back(std::filesystem::path(folder == "." ? "" : folder) /
                    fmt::format("out{}.npy", i));
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    size_t number = 0;
    if (!RE2::FullMatch(entry.path().filename().string(), R"(out(\d+)\.npy)", &number) ||
        number < count)
      continue;
    return InvalidArgument(
        "{} is left from a run with more outputs, and could be taken for one of this run's {}; "
        "remove it, or choose another --output-dir",
        Quote(entry.path().string()), count);
  }
  return paths;
}

}  // namespace xla_dev::run
