#include <algorithm>
#include <filesystem>
#include <set>

#include <re2/re2.h>

#include "reports/stats/statistics.h"
#include "scenarios/check/replay/digester.h"
#include "scenarios/check/replay/replay.h"
#include "scenarios/engine/small_programs.h"
#include "scenarios/engine/survey.h"
#include "scenarios/workloads/array_files.h"
#include "system/checksum.h"
#include "system/command_line.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/shape/closeness.h"

namespace xla_dev::check {
namespace {

constexpr const char* kBuiltinStep =
#include "scenarios/check/replay/builtin_step.inc"
    ;

std::string ShortChecksum(const std::string& text) { return fmt::format("{:08x}", Checksum(text)); }

// An autotuner picks kernels by their times, so two sound cards could get two orders of summing.
pjrt::Flags RepeatableFlags(const pjrt::XlaDescription& xla) {
  if (xla.platform != "cuda" && xla.platform != "rocm") return {};
  return {{"xla_gpu_autotune_level", "0"}, {"xla_gpu_deterministic_ops", "true"}};
}

// The names and sizes of the loaded libraries that compute, whose releases round differently.
std::string DescribeMathLibraries() {
  static const RE2 kLibrary(
      R"((/.*/lib(?:cublas|cudnn|cufft|cusolver|cusparse|nccl|rocblas|hipblas|MIOpen|rccl|tpu|\w*openblas)[^/]*)$)",
      RE2::Latin1);
  std::set<std::string> libraries;
  for (const std::string& line : Split(ReadFile("/proc/self/maps", 64 * kMiB).value_or(""), '\n')) {
    std::string path;
    std::error_code ignored;
    if (RE2::PartialMatch(line, kLibrary, &path))
      libraries.insert(fmt::format("{} {}", std::filesystem::path(path).filename().string(),
                                   std::filesystem::file_size(path, ignored)));
  }
  return Join(std::vector(libraries.begin(), libraries.end()), ", ");
}

class Replayer {
 public:
  static absl::StatusOr<std::unique_ptr<Replayer>> Load(Worker& worker,
                                                        const ReplayRequest& request) {
    worker.watchdog().Arm(0, 10 * request.timeout);
    XLA_DEV_ASSIGN_OR_RETURN(pjrt::Xla* const xla, worker.OpenXla(request.xla));
    auto made = std::make_unique<Replayer>();
    XLA_DEV_ASSIGN_OR_RETURN(
        made->program_,
        engine::LoadedProgram::Load(*xla, request.source, RepeatableFlags(xla->description())));
    const engine::LoadedProgram& program = *made->program_;
    if (program.signature().results.empty()) return InvalidArgument("it has no result to check");
    XLA_DEV_RETURN_IF_ERROR(made->CompareWithSaved());
    // State is fed forward only if it is donated, which a script need not have done.
    const bool updates = std::ranges::any_of(
        program.signature().uses,
        [](const pjrt::ParameterUse& use) { return use.updated_as.has_value(); });
    made->executable_ =
        updates ? program.CompileDonating().value_or(program.executable()) : program.executable();
    XLA_DEV_ASSIGN_OR_RETURN(made->stepper_, program.NewStepper(made->executable_));
    XLA_DEV_ASSIGN_OR_RETURN(made->digester_,
                             Digester::Create(*xla, *made->stepper_, made->executable_.devices));
    return made;
  }

  absl::StatusOr<ReplayReply> TakeTurn(const ReplayRequest& request, Watchdog& watchdog) {
    std::vector<double> times;
    const Nanos end = Now() + request.turn;
    do {
      XLA_DEV_RETURN_IF_ERROR(RunRound(request, watchdog, times));
      if (seen_.rounds == 1) XLA_DEV_RETURN_IF_ERROR(Describe(request));
    } while (Now() < end);
    seen_.step_time = Median(times);
    seen_.unequal_copies = digester_->unequal_copies();
    return seen_;
  }

 private:
  absl::Status RunRound(const ReplayRequest& request, Watchdog& watchdog,
                        std::vector<double>& times) {
    const pjrt::Signature& signature = executable_.signature;
    RoundDigests round{signature.results.size()};
    const Nanos start = Now();
    Nanos stepping = 0;
    for (int step = 0; step < request.steps; ++step) {
      watchdog.Arm(0, request.timeout);
      XLA_DEV_RETURN_IF_ERROR(step == 0 ? program_->Restart(*stepper_) : ReplaceSpentInputs());
      const Nanos launch = Now();
      XLA_DEV_RETURN_IF_ERROR(stepper_->Step());
      const Nanos time = Now() - launch;
      stepping += time;
      times.push_back(static_cast<double>(time));
      XLA_DEV_RETURN_IF_ERROR(digester_->Append(round.all));
    }
    seen_.stepping += stepping;
    seen_.checking += Now() - start - stepping;
    Tally(std::move(round));
    return absl::OkStatus();
  }

  // An input that is donated, and that no result takes the place of, is gone after each step.
  absl::Status ReplaceSpentInputs() {
    const std::vector<pjrt::ParameterUse>& uses = executable_.signature.uses;
    for (size_t i = 0; i < uses.size(); ++i) {
      if (uses[i].is_donated && !stepper_->IsState(i))
        XLA_DEV_RETURN_IF_ERROR(program_->Upload(*stepper_, i));
    }
    return absl::OkStatus();
  }

  // Only a few outcomes are kept, so that memory does not grow however faulty the device is.
  void Tally(RoundDigests round) {
    constexpr size_t kMostKept = 4;
    std::vector<ReplayReply::Outcome>& outcomes = seen_.outcomes;
    seen_.rounds += 1;
    if (const auto known = std::ranges::find(outcomes, round, &ReplayReply::Outcome::digests);
        known != outcomes.end()) {
      known->rounds += 1;
    } else {
      outcomes.resize(std::min(outcomes.size(), kMostKept - 1));
      outcomes.push_back({std::move(round), 1});
    }
    std::ranges::stable_sort(outcomes, std::greater(), &ReplayReply::Outcome::rounds);
  }

  // This comes after the first round, by which time the libraries have been loaded.
  absl::Status Describe(const ReplayRequest& request) {
    const pjrt::Signature& signature = executable_.signature;
    const pjrt::XlaDescription& xla = program_->xla().description();
    XLA_DEV_ASSIGN_OR_RETURN(const uint32_t checksum,
                             engine::ChecksumOfEngine(request.xla.engine, xla));
    seen_.program = ShortChecksum(fmt::format("{} {} {}", program_->source().program.code,
                                              engine::ChecksumOfInputs(program_->inputs().arrays()),
                                              request.steps));
    seen_.compiler = engine::XlaSurvey{request.xla.engine, xla, checksum}.CompilerName();
    // On a CPU, a sum is split among as many threads as there are cores.
    const int cores = xla.devices.front().runs_on_host ? ReadHostResources().allowed_cpus : 0;
    std::string flags = VariableOrEmpty("XLA_FLAGS");
    RE2::GlobalReplace(&flags, R"(--xla_(dump|force_host_platform_device_count)\S* *)", "");
    seen_.software = ShortChecksum(fmt::format("{} {} {} {} {} {}", xla.platform_version,
                                               Trim(flags), VariableOrEmpty("NVIDIA_TF32_OVERRIDE"),
                                               DescribeMathLibraries(), signature.code_id, cores));
    seen_.result_types = pjrt::WholeTypes(signature.results);
    seen_.unrepeatable = signature.unrepeatable;
    seen_.is_random = std::ranges::any_of(signature.origins, &pjrt::ResultOrigin::is_random);
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> results, stepper_->Download());
    seen_.share_not_finite = ShareNotFinite(results);
    return absl::OkStatus();
  }

  absl::Status CompareWithSaved() {
    if (program_->source().expected_files.empty()) return absl::OkStatus();
    XLA_DEV_RETURN_IF_ERROR(program_->RunFirst());
    absl::Status status = program_->Check(program_->results()).status();
    if (!absl::IsDataLoss(status)) return status;
    seen_.unlike_saved = Message(status);
    return absl::OkStatus();
  }

  std::unique_ptr<engine::LoadedProgram> program_;
  pjrt::Executable executable_;
  std::unique_ptr<pjrt::Stepper> stepper_;
  std::unique_ptr<Digester> digester_;
  ReplayReply seen_;
};

}  // namespace

engine::ProgramSource BuiltinProgram(bool is_for_cpu) {
  const auto size = [&](int on_cpu, int on_accelerator) {
    return std::to_string(is_for_cpu ? on_cpu : on_accelerator);
  };
  return {.path = kBuiltinProgram,
          .program = engine::FromTemplate(kBuiltinStep, {{"$batch", size(2, 8)},
                                                         {"$length", size(64, 1024)},
                                                         {"$width", size(128, 2048)},
                                                         {"$heads", size(4, 16)},
                                                         {"$depth", size(32, 128)},
                                                         {"$hidden", size(512, 8192)}})};
}

absl::Status ServeReplays(Worker& worker) {
  std::unique_ptr<Replayer> replayer;
  return worker.Serve<ReplayRequest>(
      [&](const ReplayRequest& request) -> absl::StatusOr<ReplayReply> {
        if (!replayer) {
          XLA_DEV_ASSIGN_OR_RETURN(replayer, Replayer::Load(worker, request));
        }
        return replayer->TakeTurn(request, worker.watchdog());
      });
}

}  // namespace xla_dev::check
