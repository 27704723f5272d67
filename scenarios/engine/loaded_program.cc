#include "scenarios/engine/loaded_program.h"

#include <malloc.h>

#include <algorithm>

#include <re2/re2.h>

#include "scenarios/workloads/array_files.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/hlo/check_results.h"
#include "xla_dev/hlo/parser.h"

namespace xla_dev::engine {
namespace {

// Cuts an error down to one short line, since XLA may quote the whole module.
std::string Shortened(const absl::Status& error) {
  constexpr size_t kMostLetters = 400;
  std::string text = Message(error);
  RE2::GlobalReplace(&text, RE2(R"(\s+)", RE2::Latin1), " ");
  text = Trim(text);
  while (text.ends_with('.')) text.pop_back();
  return Printable(text.size() > kMostLetters ? text.substr(0, kMostLetters) + "..." : text);
}

std::optional<absl::Status> MissingHandler(const absl::Status& error,
                                           const pjrt::XlaDescription& xla) {
  std::string target;
  if (!RE2::PartialMatch(Message(error),
                         R"((?:handler registered|No registered impl.* call) (?:for|to) (\w+))",
                         &target)) {
    return std::nullopt;
  }
  if (!xla.jaxlib_version.empty()) {
    return InvalidArgument(
        "it calls {}, which jaxlib {} does not have for {}. It was saved for another kind of "
        "device, by another release, or with a library that adds its own calls",
        target, xla.jaxlib_version, xla.platform);
  }
  return InvalidArgument(
      "it calls {}, which is in jaxlib and not in the plug-in. For a program that calls LAPACK or "
      "another library of jaxlib's, name a Python that has JAX with --python",
      target);
}

// Refuses a program that calls Python, whose addresses are those of the process that saved it.
absl::Status CheckNoCallbacks(const pjrt::Program& program) {
  static const RE2 kCallback(
      R"((xla_\w*python_\wpu_callback|CustomSPMDPartitioning|InspectSharding))", RE2::Latin1);
  std::string target;
  if (!RE2::PartialMatch(program.code, kCallback, &target)) return absl::OkStatus();
  return InvalidArgument(
      "it calls back into Python ({}), and a saved program has lost those functions. Save it "
      "without jax.debug.print, callbacks and run-time checks; for Equinox and Diffrax, set "
      "EQX_ON_ERROR=nan",
      target);
}

// Turns XLA's refusal to compile into InvalidArgument, with what to do about it.
absl::Status ExplainRefusal(const absl::Status& error, const pjrt::XlaDescription& xla) {
  if (const std::optional<absl::Status> missing = MissingHandler(error, xla)) return *missing;
  const bool is_jax = !xla.jaxlib_version.empty();
  const std::string message = Message(error);
  const auto says = [&](const char* pattern) {
    return RE2::PartialMatch(message, RE2(pattern, RE2::Latin1));
  };
  std::string advice;
  if (says(
          R"(tensor<[\dx]*\?|[Uu]nbounded dynami|dynamic shape|shape_assertion|dynamic_(broadcast|reshape|iota))")) {
    advice = ". Its shapes seem to be symbolic: save it for fixed ones";
  } else if (says("(?i)pars(e|ing)|deserializ|bytecode|vhlo|unregistered|error: ")) {
    advice =
        is_jax
            ? ". The file is damaged, or from another release of JAX. Name the Python that "
              "saved it with --python. Text from an older release is read most widely"
            : fmt::format(
                  ". The file is damaged, or newer than the plug-in{}. If it is newer, name "
                  "the Python that saved it with --python, or save it with jax.export",
                  xla.stablehlo_version.empty() ? ""
                                                : ", which has StableHLO " + xla.stablehlo_version);
  }
  return InvalidArgument("{} does not compile it: {}{}",
                         is_jax ? "jaxlib " + xla.jaxlib_version : "the plug-in", Shortened(error),
                         advice);
}

// InvalidArgument if the program is to blame for the failed run, and otherwise Internal.
absl::Status ExplainFailedRun(const absl::Status& error, const pjrt::XlaDescription& xla) {
  return MissingHandler(error, xla).value_or(Internal("the run failed: {}", Shortened(error)));
}

// Accelerators multiply f32 matrices in fewer bits: GPUs in TF32, and others mostly in bf16.
Products RoundingOn(const std::string& platform) {
  if (platform == "cpu") return Products::kRewritten;
  const bool is_gpu = platform == "cuda" || platform == "rocm" || platform == "gpu";
  return is_gpu ? Products::kTf32 : Products::kBf16;
}

// Memory is checked beforehand, because Linux would promise it and then kill the process.
absl::Status CheckRoom(const pjrt::Xla& xla, const pjrt::Executable& executable) {
  const pjrt::Signature& signature = executable.signature;
  int64_t needed = StoredBytes(signature.parameters) + 2 * StoredBytes(signature.results);
  if (xla.description().devices.front().runs_on_host)
    needed += executable.devices * std::min(executable.costs.memory, int64_t{1} << 48);
  const int64_t available = ReadHostResources().available_memory;
  if (needed <= available) return absl::OkStatus();
  return InvalidArgument("it needs {} of the host's memory, and the limit is the {} available",
                         FormatBytes(needed), FormatBytes(available));
}

absl::StatusOr<pjrt::Executable> CompileOrExplain(pjrt::Xla& xla, const pjrt::Program& program,
                                                  const pjrt::Flags& flags) {
  absl::StatusOr<pjrt::Executable> executable = xla.Compile(program, flags);
  if (!executable.ok()) return ExplainRefusal(executable.status(), xla.description());
  return executable;
}

// A float of 8 bits or fewer is kept as its code, in which neighbouring values differ by 1.
// Rounding in another order moves a few to their neighbours, and those get the expected code.
absl::StatusOr<Literal> WithoutNarrowRounding(const Literal& expected, const Literal& result) {
  XLA_DEV_ASSIGN_OR_RETURN(Literal mended, Literal::Create(result.shape()));
  std::ranges::transform(
      expected.data<uint8_t>(), result.data<uint8_t>(), mended.data<uint8_t>().begin(),
      [](int right, int given) { return std::abs(right - given) == 1 ? right : given; });
  const int64_t moved = FindDeviation(PrimitiveType::kU8, mended.bytes(), result.bytes(), 0).count;
  return moved <= result.shape().element_count() / 20 ? mended : result;
}

}  // namespace

int64_t StoredBytes(std::span<const pjrt::Placement> arrays) {
  std::vector<Shape> shapes;
  for (const pjrt::Placement& array : arrays)
    shapes.push_back(array.whole.Stored().value_or(Shape()));
  return TotalBytes(shapes);
}

LoadedProgram::LoadedProgram(pjrt::Xla& xla, ProgramSource source, pjrt::Executable executable)
    : xla_(xla),
      source_(std::move(source)),
      executable_(std::move(executable)),
      rounding_(signature().results.size(), RoundingOn(xla.description().platform)) {
  NoteOrigins(signature());
  for (const pjrt::ResultOrigin& origin : signature().origins)
    is_random_.push_back(origin.is_random);
}

absl::StatusOr<std::unique_ptr<LoadedProgram>> LoadedProgram::Load(pjrt::Xla& xla,
                                                                   ProgramSource source,
                                                                   const pjrt::Flags& flags) {
  XLA_DEV_RETURN_IF_ERROR(CheckNoCallbacks(source.program));
  XLA_DEV_ASSIGN_OR_RETURN(pjrt::Executable executable,
                           CompileOrExplain(xla, source.program, flags));
  XLA_DEV_RETURN_IF_ERROR(CheckRoom(xla, executable));
  const size_t results = executable.signature.results.size();
  if (const size_t files = source.expected_files.size(); files > 0 && files != results) {
    return InvalidArgument("the program gives {}, and its folder has {}",
                           FormatCount(results, "result"), files);
  }
  std::unique_ptr<LoadedProgram> program(
      new LoadedProgram(xla, std::move(source), std::move(executable)));
  program->flags_ = flags;
  XLA_DEV_RETURN_IF_ERROR(program->UploadInputs());
  return program;
}

absl::Status LoadedProgram::UploadInputs() {
  XLA_DEV_ASSIGN_OR_RETURN(inputs_, ProgramInputs::Load(xla_, source_, signature()));
  XLA_DEV_ASSIGN_OR_RETURN(resident_, xla_.NewStepper(executable_, /*carries_state=*/true));
  for (size_t i = 0; i < inputs_.arrays().size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(shards_.emplace_back(),
                             xla_.Distribute(signature().parameters[i], inputs_.arrays()[i]));
    if (!signature().uses[i].is_donated) XLA_DEV_RETURN_IF_ERROR(Upload(*resident_, i));
  }
  return absl::OkStatus();
}

absl::Status LoadedProgram::Upload(pjrt::Stepper& stepper, size_t parameter) const {
  const pjrt::Placement& placement = stepper.signature().parameters[parameter];
  if (placement == signature().parameters[parameter])
    return stepper.Upload(parameter, shards_[parameter]);
  XLA_DEV_ASSIGN_OR_RETURN(const pjrt::Shards shards,
                           xla_.Distribute(placement, inputs_.arrays()[parameter]));
  return stepper.Upload(parameter, shards);
}

absl::StatusOr<pjrt::Executable> LoadedProgram::CompileWith(const pjrt::Flags& flags) const {
  return CompileOrExplain(xla_, source_.program, flags);
}

absl::StatusOr<pjrt::Executable> LoadedProgram::CompileDonating() const {
  std::map<size_t, std::optional<size_t>> donations;
  for (size_t i = 0; i < signature().uses.size(); ++i) {
    // As in JAX, XLA pairs the arrays of a sharded program, since it may shard them anew.
    if (const std::optional<size_t> result = signature().uses[i].updated_as)
      donations[i] = executable_.devices == 1 ? result : std::nullopt;
  }
  XLA_DEV_ASSIGN_OR_RETURN(pjrt::Program program, xla_.AsText(source_.program));
  XLA_DEV_ASSIGN_OR_RETURN(program.code, pjrt::WithDonations(program.code, donations));
  return CompileOrExplain(xla_, program, flags_);
}

absl::StatusOr<std::unique_ptr<pjrt::Stepper>> LoadedProgram::NewStepper(
    const pjrt::Executable& executable, bool carries_state) const {
  XLA_DEV_ASSIGN_OR_RETURN(auto stepper, xla_.NewStepper(executable, carries_state));
  for (size_t i = 0; i < shards_.size(); ++i) {
    if (executable.signature.uses[i].is_donated) continue;
    const bool can_share = !signature().uses[i].is_donated &&
                           executable.signature.parameters[i] == signature().parameters[i];
    XLA_DEV_RETURN_IF_ERROR(can_share ? stepper->Share(i, *resident_) : Upload(*stepper, i));
  }
  return stepper;
}

absl::Status LoadedProgram::Restart(pjrt::Stepper& stepper) const {
  XLA_DEV_RETURN_IF_ERROR(stepper.Release());
  for (size_t i = 0; i < shards_.size(); ++i) {
    if (stepper.signature().uses[i].is_donated) XLA_DEV_RETURN_IF_ERROR(Upload(stepper, i));
  }
  return absl::OkStatus();
}

absl::StatusOr<LoadedProgram::FirstStep> LoadedProgram::TakeFirstStep(
    const pjrt::Executable& executable) const {
  XLA_DEV_ASSIGN_OR_RETURN(auto stepper, NewStepper(executable));
  XLA_DEV_RETURN_IF_ERROR(Restart(*stepper));
  // Each first run pays for its own pages, whatever an earlier one has left on the heap.
  malloc_trim(0);
  const Nanos start = Now();
  const absl::Status ran = stepper->Step();
  const Nanos time = Now() - start;
  if (!ran.ok()) return ExplainFailedRun(ran, xla_.description());
  return FirstStep{std::move(stepper), time};
}

absl::StatusOr<Nanos> LoadedProgram::TimeWarmStep() const {
  constexpr int kMostSteps = 8;
  XLA_DEV_ASSIGN_OR_RETURN(const auto stepper, NewStepper(executable_));
  Nanos shortest = first_run_time_;
  const Nanos end = Now() + 40 * kMillisecond;
  for (int step = 0; step < kMostSteps && Now() < end; ++step) {
    XLA_DEV_RETURN_IF_ERROR(Restart(*stepper));
    const Nanos start = Now();
    if (const absl::Status ran = stepper->Step(); !ran.ok())
      return ExplainFailedRun(ran, xla_.description());
    shortest = std::min(shortest, Now() - start);
  }
  return shortest;
}

absl::Status LoadedProgram::RunFirst() {
  XLA_DEV_ASSIGN_OR_RETURN(const FirstStep first, TakeFirstStep(executable_));
  first_run_time_ = first.time;
  XLA_DEV_ASSIGN_OR_RETURN(results_, first.stepper->Download());
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Literal>> LoadedProgram::RunOn(std::span<const Literal> inputs) const {
  XLA_DEV_ASSIGN_OR_RETURN(const auto stepper,
                           xla_.NewStepper(executable_, /*carries_state=*/true));
  XLA_DEV_RETURN_IF_ERROR(stepper->UploadAll(inputs));
  XLA_DEV_RETURN_IF_ERROR(stepper->Step());
  return stepper->Download();
}

absl::StatusOr<std::vector<Literal>> LoadedProgram::ReadExpected() const {
  std::vector<Literal> expected;
  for (size_t i = 0; i < source_.expected_files.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const Literal array,
                             ReadArrayFile(source_.expected_files[i], signature().results[i].whole,
                                           fmt::format("result {}", i)));
    expected.push_back(array);
  }
  return expected;
}

absl::StatusOr<ResultCheck> LoadedProgram::Check(std::span<const Literal> results) {
  ResultCheck check;
  if (!source_.expected_files.empty()) {
    check.reference = "files";
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> expected, ReadExpected());
    XLA_DEV_ASSIGN_OR_RETURN(check.doubts, CheckAgainst("the expected one", expected, results));
  } else if (const auto evaluated = CheckWithEvaluator(results)) {
    check.reference = "evaluator";
    XLA_DEV_ASSIGN_OR_RETURN(check.doubts, *evaluated);
  } else {
    XLA_DEV_ASSIGN_OR_RETURN(check.doubts,
                             CheckAgainst("that of the default flags", results_, results));
  }
  return check;
}

// The evaluator takes one element at a time, so it gets only what is sure to end in seconds.
std::optional<absl::StatusOr<Doubts>> LoadedProgram::CheckWithEvaluator(
    std::span<const Literal> results) {
  constexpr double kMostWork = 1e9;
  const pjrt::Costs& costs = executable_.costs;
  if (source_.hlo_text.empty() || executable_.devices > 1 || signature().has_uncounted_work ||
      costs.bytes == 0 || costs.flops + costs.bytes > kMostWork) {
    return std::nullopt;
  }
  const auto module = ParseHlo(source_.hlo_text);
  if (!module.ok()) return std::nullopt;
  FindSkippedRoundings();
  absl::StatusOr<Doubts> checked =
      CheckResults(**module, inputs_.arrays(), results, {.memory = 2 * kGiB}, rounding_);
  if (!checked.ok() && !absl::IsDataLoss(checked.status())) return std::nullopt;
  return checked;
}

absl::StatusOr<Doubts> LoadedProgram::CheckAgainst(std::string_view reference,
                                                   std::span<const Literal> expected,
                                                   std::span<const Literal> given) {
  std::vector<Literal> results(given.begin(), given.end());
  for (size_t i = 0; i < results.size(); ++i) {
    const pjrt::ElementType& element = *signature().results[i].whole.element;
    if (!element.is_narrow() || !element.name.starts_with('f')) continue;
    XLA_DEV_ASSIGN_OR_RETURN(results[i], WithoutNarrowRounding(expected[i], given[i]));
  }
  if (!IsWithinTolerance({reference, expected, results, rounding_, is_random_}))
    FindSkippedRoundings();
  std::optional<bool> repeats;
  const auto run = [&](std::span<const Literal> inputs) -> absl::StatusOr<std::vector<Literal>> {
    if (!repeats) {
      XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> again, RunOn(inputs_.arrays()));
      repeats = IsWithinTolerance({reference, results_, again, rounding_, is_random_});
    }
    // A device that gives something else each time would seem to explain any difference.
    return *repeats ? RunOn(inputs) : results_;
  };
  return CompareResults({reference, expected, results, rounding_, is_random_},
                        {inputs_.arrays(), results_, run});
}

void LoadedProgram::NoteOrigins(const pjrt::Signature& signature) {
  for (size_t i = 0; i < rounding_.size(); ++i) {
    if (signature.origins[i].from_f16) rounding_[i] = std::max(rounding_[i], Products::kTf32);
    if (signature.origins[i].from_bf16) rounding_[i] = Products::kBf16;
  }
}

// XLA may skip a rounding to a narrow type, which leaves no trace in the optimised module. Another
// build need not skip it, so a compilation that keeps them all shows which results they reach.
void LoadedProgram::FindSkippedRoundings() {
  if (std::exchange(knows_skipped_roundings_, true)) return;
  if (const auto exact = CompileWith({{"xla_allow_excess_precision", "false"}}); exact.ok())
    NoteOrigins(exact->signature);
}

absl::Status LoadedProgram::CheckRepeated(size_t result, const Literal& again) const {
  if (is_random_[result]) return absl::OkStatus();
  const PrimitiveType type = again.shape().element_type();
  const Deviation deviation = FindDeviation(type, results_[result].bytes(), again.bytes(),
                                            Tolerance(type, rounding_[result]));
  if (deviation.count == 0) return absl::OkStatus();
  return DataLoss("result {} differs from the first run's: {}", result, deviation.first);
}

}  // namespace xla_dev::engine
