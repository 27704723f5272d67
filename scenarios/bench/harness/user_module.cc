#include "scenarios/bench/harness/user_module.h"

#include <algorithm>
#include <filesystem>

#include "scenarios/workloads/input_files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/compiler/compiler.h"
#include "xla_dev/hlo/parser.h"

namespace xla_dev::bench {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMostBytes = int64_t{1} << 56;

struct Spec {
  std::string label;
  std::string path;
  bool labelled = false;
};

Spec ParseSpec(const std::string& spec) {
  const size_t equals = spec.find('=');
  std::error_code error;
  if (equals < spec.find('/') && !fs::exists(spec, error)) {
    return {spec.substr(0, equals), spec.substr(equals + 1), true};
  }
  return {fs::path(spec).stem(), spec};
}

absl::StatusOr<std::vector<Spec>> ParseSpecs(std::span<const std::string> texts) {
  std::vector<Spec> typed;
  std::ranges::transform(texts, std::back_inserter(typed), ParseSpec);
  std::vector<Spec> specs = typed;
  for (Spec& spec : specs) {
    if (!spec.labelled && std::ranges::count(typed, spec.label, &Spec::label) > 1) {
      std::error_code error;
      spec.label = fs::absolute(spec.path, error).lexically_normal().parent_path().filename();
    }
    spec.label = Printable(spec.label);
  }
  for (const Spec& spec : specs) {
    if (spec.labelled && spec.label.empty()) {
      return InvalidArgument("--hlo takes FILE or LABEL=FILE");
    }
    if (std::ranges::count(specs, spec.label, &Spec::label) == 1) continue;
    return InvalidArgument("two modules have the label {}; give each its own with --hlo LABEL=FILE",
                           Quote(spec.label));
  }
  return specs;
}

absl::StatusOr<UserModule> Load(const Spec& spec, std::span<const std::string> input_files) {
  XLA_DEV_ASSIGN_OR_RETURN(std::string text, ReadHloFile(spec.path));
  const auto module = ParseHlo(text, spec.path);
  XLA_DEV_RETURN_IF_ERROR(ExplainUncompiled(module.status()));
  const absl::StatusOr<compiler::Schedule> schedule = MakeSchedule(**module);
  XLA_DEV_RETURN_IF_ERROR(Annotate(ExplainUncompiled(schedule.status()), Printable(spec.path)));
  for (const std::string& path : input_files) {
    std::error_code error;
    if (!fs::exists(path, error) || fs::is_regular_file(path, error)) continue;
    return InvalidArgument("--input {} is not a plain file, and each worker has to read it",
                           Quote(path));
  }
  if (!input_files.empty()) XLA_DEV_RETURN_IF_ERROR(ReadInputs(**module, input_files).status());
  const std::vector<Shape> parameters = (*module)->ParameterArrays();
  return UserModule{.label = spec.label,
                    .source = {std::move(text), {input_files.begin(), input_files.end()}},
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

}  // namespace

absl::StatusOr<std::vector<UserModule>> LoadUserModules(std::span<const std::string> specs,
                                                        std::span<const std::string> input_files) {
  if (specs.empty() && !input_files.empty()) return InvalidArgument("--input needs --hlo");
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Spec> parsed, ParseSpecs(specs));
  std::vector<UserModule> modules;
  for (const Spec& spec : parsed) {
    XLA_DEV_ASSIGN_OR_RETURN(modules.emplace_back(), Load(spec, input_files));
    if (modules.back().steps == 0) {
      return InvalidArgument("{} has no result to compute", Quote(spec.path));
    }
  }
  return modules;
}

absl::Status ExplainUncompiled(const absl::Status& error) {
  if (!absl::IsUnimplemented(error)) return error;
  return Unimplemented(
      "{}\nOnly compiled code is timed. To learn whether several streams pay for this program, "
      "describe its "
      "step with the axes upload, compute and download:\n"
      "  xla-dev bench streams --set upload=SIZE --set compute=TIME --set download=SIZE",
      Message(error));
}

}  // namespace xla_dev::bench
