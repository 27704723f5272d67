#include "scenarios/plugin/loaded_program.h"

#include <algorithm>

#include <re2/re2.h>

#include "scenarios/plugin/array_files.h"
#include "scenarios/plugin/explain.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/hlo/check_results.h"
#include "xla_dev/hlo/parser.h"
#include "xla_dev/shape/agreement.h"

namespace xla_dev::plugin {
namespace {

// XLA may skip roundings to a narrow type, so the narrowest one limits every result's precision.
// Accelerators multiply f32 matrices in fewer bits: GPUs in TF32, and others mostly in bf16.
Products RoundingOf(const pjrt::Client& client, const ProgramSource& source,
                    const pjrt::Signature& signature) {
  const std::string& platform = client.description().platform;
  const auto names = [&](const char* type) {
    const RE2 pattern(fmt::format(R"(\b{0}\[|[<x]{0}>)", type), RE2::Latin1);
    return RE2::PartialMatch(source.hlo_text, pattern) ||
           RE2::PartialMatch(source.program.code, pattern);
  };
  const bool is_gpu = platform == "cuda" || platform == "rocm" || platform == "gpu";
  if (signature.uses_bf16 || names("bf16") || (platform != "cpu" && !is_gpu))
    return Products::kBf16;
  return signature.uses_f16 || names("f16") || is_gpu ? Products::kTf32 : Products::kRewritten;
}

int64_t StoredBytes(std::span<const pjrt::Placement> arrays) {
  std::vector<Shape> shapes;
  for (const pjrt::Placement& array : arrays)
    shapes.push_back(array.whole.Stored().value_or(Shape()));
  return TotalBytes(shapes);
}

// Linux would promise the memory, and then kill the process that uses it.
absl::Status CheckRoom(const pjrt::Client& client, const pjrt::Executable& executable) {
  const pjrt::Signature& signature = executable.signature;
  int64_t needed = StoredBytes(signature.parameters) + 2 * StoredBytes(signature.results);
  if (client.description().devices.front().runs_on_host)
    needed += executable.devices * std::min(executable.costs.memory, int64_t{1} << 48);
  const int64_t available = ReadHostResources().available_memory;
  if (needed <= available) return absl::OkStatus();
  return InvalidArgument("it needs {} of the host's memory, and the limit is the {} available",
                         FormatBytes(needed), FormatBytes(available));
}

absl::StatusOr<Literal> PlatformIndex(const std::vector<std::string>& platforms,
                                      const std::string& platform, const pjrt::ArrayType& type) {
  const auto found = std::ranges::find(platforms, platform);
  if (found == platforms.end()) {
    return InvalidArgument("it was exported for {}, and not for {}",
                           Printable(Join(platforms, " and ")), platform);
  }
  XLA_DEV_ASSIGN_OR_RETURN(Literal index, CreateArray(type));
  if (!index.bytes().empty()) index.bytes().front() = std::byte(found - platforms.begin());
  return index;
}

// An export leaves out the arguments that its function does not use.
std::vector<std::string> FilesOfParameters(const ProgramSource& source) {
  if (source.input_files.size() != source.program.arguments) return source.input_files;
  std::vector<std::string> files;
  for (const size_t i : source.program.used_arguments) files.push_back(source.input_files[i]);
  return files;
}

}  // namespace

LoadedProgram::LoadedProgram(pjrt::Client& client, const ProgramSource& source,
                             pjrt::Executable executable)
    : client_(client),
      source_(source),
      executable_(std::move(executable)),
      rounding_(RoundingOf(client, source, signature())) {}

absl::StatusOr<std::unique_ptr<LoadedProgram>> LoadedProgram::Compile(pjrt::Client& client,
                                                                      const ProgramSource& source,
                                                                      const pjrt::Flags& flags) {
  absl::StatusOr<pjrt::Executable> executable = client.Compile(source.program, flags);
  if (!executable.ok()) return ExplainRefusal(executable.status(), client.description());
  XLA_DEV_RETURN_IF_ERROR(CheckRoom(client, *executable));
  std::unique_ptr<LoadedProgram> program(new LoadedProgram(client, source, *std::move(executable)));
  XLA_DEV_RETURN_IF_ERROR(program->LoadInputs());
  XLA_DEV_RETURN_IF_ERROR(program->LoadExpected());
  return program;
}

absl::Status LoadedProgram::LoadInputs() {
  std::span<const pjrt::Placement> parameters = signature().parameters;
  if (hidden_parameters() > 0 && !parameters.empty()) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal index,
                             PlatformIndex(source_.program.platforms,
                                           client_.description().platform, parameters[0].whole));
    inputs_.push_back(index);
    parameters = parameters.subspan(1);
  }
  const std::vector<std::string> files = FilesOfParameters(source_);
  const bool random = source_.input_files.empty() && source_.expected_files.empty();
  if (!random && files.size() != parameters.size()) {
    return InvalidArgument("the program takes {}, not {}: {}",
                           FormatCount(parameters.size(), "input"), files.size(),
                           ListArrays(parameters));
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    const pjrt::ArrayType& type = parameters[i].whole;
    XLA_DEV_ASSIGN_OR_RETURN(const Literal input,
                             random ? RandomArray(type, source_.seed * 1'000'003 + i)
                                    : ReadArray(files[i], type, fmt::format("input {}", i)));
    inputs_.push_back(input);
  }
  shards_.resize(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) XLA_DEV_RETURN_IF_ERROR(ReplaceInput(i, inputs_[i]));
  return absl::OkStatus();
}

absl::Status LoadedProgram::ReplaceInput(size_t parameter, const Literal& array) {
  inputs_[parameter] = array;
  XLA_DEV_ASSIGN_OR_RETURN(shards_[parameter],
                           Distribute(client_, signature().parameters[parameter], array));
  return absl::OkStatus();
}

absl::Status LoadedProgram::LoadExpected() {
  const std::vector<std::string>& files = source_.expected_files;
  const std::vector<pjrt::Placement>& results = signature().results;
  if (!files.empty() && files.size() != results.size()) {
    return InvalidArgument("the program gives {}, and its folder has {}",
                           FormatCount(results.size(), "result"), files.size());
  }
  for (size_t i = 0; i < files.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal array,
                             ReadArray(files[i], results[i].whole, fmt::format("result {}", i)));
    expected_.push_back(array);
  }
  return absl::OkStatus();
}

absl::Status LoadedProgram::UploadInputs(pjrt::Stepper& stepper, bool only_state) const {
  for (size_t i = 0; i < shards_.size(); ++i) {
    if (!only_state || stepper.IsState(i)) XLA_DEV_RETURN_IF_ERROR(stepper.Upload(i, shards_[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Literal>> LoadedProgram::Run(std::span<const Literal> inputs,
                                                        Nanos* time) {
  pjrt::Stepper stepper(client_, executable_);
  XLA_DEV_RETURN_IF_ERROR(stepper.UploadAll(inputs));
  const Nanos start = Now();
  const absl::Status ran = stepper.Step();
  if (time != nullptr) *time = Now() - start;
  if (!ran.ok()) return ExplainFailedRun(ran);
  return stepper.Download();
}

absl::Status LoadedProgram::RunFirst() {
  XLA_DEV_ASSIGN_OR_RETURN(results_, Run(inputs_, &first_run_time_));
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> LoadedProgram::CheckResults() {
  if (!expected_.empty()) {
    XLA_DEV_RETURN_IF_ERROR(CheckAgainst("the expected one", expected_));
    return "files";
  }
  XLA_DEV_ASSIGN_OR_RETURN(const bool evaluated, CheckWithEvaluator());
  return evaluated ? std::optional<std::string>("evaluator") : std::nullopt;
}

// The evaluator takes one element at a time, so it gets only what is sure to end in seconds.
absl::StatusOr<bool> LoadedProgram::CheckWithEvaluator() {
  constexpr double kMostWork = 1e9;
  const pjrt::Costs& costs = executable_.costs;
  if (source_.hlo_text.empty() || executable_.devices > 1 || signature().has_control_flow ||
      costs.bytes == 0 || costs.flops + costs.bytes > kMostWork) {
    return false;
  }
  const auto module = ParseHlo(source_.hlo_text);
  if (!module.ok()) return false;
  absl::Status checked =
      xla_dev::CheckResults(**module, inputs_, results_, {.memory = 2 * kGiB}, rounding_);
  if (absl::IsDataLoss(checked)) return checked;
  return checked.ok();
}

absl::Status LoadedProgram::CheckAgainst(std::string_view reference,
                                         std::span<const Literal> expected) {
  const ResultsToCheck both{reference, expected, results_, rounding_};
  absl::Status status = CheckWithinTolerance(both);
  if (status.ok()) return status;
  // A device that gives something else each time would seem to explain any difference.
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> again, Run(inputs_));
  if (!CheckRepeated(again).ok()) return status;
  return CheckWithinRounding(both, inputs_, results_,
                             [&](std::span<const Literal> inputs) { return Run(inputs); });
}

absl::Status LoadedProgram::CheckRepeated(size_t result, const Literal& again) const {
  const PrimitiveType type = again.shape().element_type();
  const Deviation deviation =
      FindDeviation(type, results_[result].bytes(), again.bytes(), Tolerance(type, rounding_));
  if (deviation.count == 0) return absl::OkStatus();
  return DataLoss("result {} differs from the first run's: {}", result, deviation.first);
}

absl::Status LoadedProgram::CheckRepeated(std::span<const Literal> again) const {
  for (size_t i = 0; i < again.size(); ++i) XLA_DEV_RETURN_IF_ERROR(CheckRepeated(i, again[i]));
  return absl::OkStatus();
}

}  // namespace xla_dev::plugin
