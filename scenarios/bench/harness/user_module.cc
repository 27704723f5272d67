#include "scenarios/bench/harness/user_module.h"

#include <algorithm>
#include <filesystem>

#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/parser.h"

namespace xla_dev::bench {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostBytes = int64_t{1} << 56;

}  // namespace

absl::StatusOr<UserModule> LoadUserModule(const std::string& label,
                                          const plugin::ProgramFile& file) {
  const std::vector<std::string>& input_files = file.input_files;
  std::string text = DecodeText(file.bytes);
  const auto module = ParseHlo(text, file.path);
  XLA_DEV_RETURN_IF_ERROR(ExplainUncompiled(module.status()));
  const absl::StatusOr<compiler::Schedule> schedule = MakeSchedule(**module);
  XLA_DEV_RETURN_IF_ERROR(Annotate(ExplainUncompiled(schedule.status()), Printable(file.path)));
  for (const std::string& path : input_files) {
    std::error_code error;
    if (!fs::exists(path, error) || fs::is_regular_file(path, error)) continue;
    return InvalidArgument("--input {} is not a plain file, and each worker has to read it",
                           Quote(path));
  }
  if (!input_files.empty()) XLA_DEV_RETURN_IF_ERROR(ReadInputs(**module, input_files).status());
  if (schedule->steps.empty())
    return InvalidArgument("{} has no result to compute", Quote(file.path));
  const std::vector<Shape> parameters = (*module)->ParameterArrays();
  return UserModule{.label = label,
                    .source = {std::move(text), input_files},
                    .work = CountWork(*schedule),
                    .steps = schedule->steps.size(),
                    .multiplies_matrices = std::ranges::any_of(
                        schedule->steps,
                        [](const compiler::Step& step) {
                          return std::holds_alternative<compiler::MatMul>(step.work);
                        }),
                    .donates = !(*module)->donations.empty(),
                    .parameters = parameters.size(),
                    .parameter_bytes = TotalBytes(parameters),
                    .result_bytes = TotalBytes((*module)->ResultArrays()),
                    .scratch_bytes = std::min<int64_t>(
                        static_cast<int64_t>(schedule->scratch_bytes), kMostBytes)};
}

absl::Status ExplainUncompiled(const absl::Status& error) {
  if (!absl::IsUnimplemented(error)) return error;
  return Unimplemented(
      "{}\nxla-dev's own compiler cannot time this module. For real XLA, give it to --program, or "
      "save StableHLO for that:\n{}",
      Message(error), plugin::kSaveStableHlo);
}

}  // namespace xla_dev::bench
