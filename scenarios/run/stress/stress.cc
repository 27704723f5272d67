#include "scenarios/run/stress/stress.h"

#include <deque>
#include <thread>

#include "scenarios/run/stress/stress_thread.h"
#include "system/running_clock.h"
#include "xla_dev/base/mutex.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev::run {
namespace {

constexpr int kOperationsInRound = 250;  // For each thread.

constexpr const char* kAddToVariable = R"(HloModule add_to_variable
ENTRY main {
  addend = u32[16] parameter(0)
  variable = u32[16] parameter(1)
  ROOT sum = u32[16] add(variable, addend)
})";

absl::StatusOr<std::shared_ptr<Variable>> ZeroVariable(XlaDevice& device) {
  XLA_DEV_ASSIGN_OR_RETURN(Tensor zeros,
                           device.AllocateTensor(PrimitiveType::kU32, {kVariableWords}));
  XLA_DEV_RETURN_IF_ERROR(device.Compute(
      {{}, {zeros}}, [](OpContext& op) { return LaunchFill(op.stream(), op.output(0), 0); }));
  return std::make_shared<Variable>(std::move(zeros));
}

// Rounds go by turns on one stream and on three, and every third has no faults. Between them the
// runtime must come to rest, and hold nothing.
class StressRun {
 public:
  StressRun(Backend& backend, const StressOptions& options, Function add)
      : backend_(backend),
        options_(options),
        cache_(backend),
        add_(cache_, std::move(add), InputRoles::Ordered(0, 1, 1)) {}

  absl::StatusOr<StressTally> Run() {
    XLA_DEV_RETURN_IF_ERROR(TryCompiling());
    const Nanos start = RunningTime();
    for (uint64_t round = 0;; ++round) {
      Fail(RunRound(round));
      XLA_DEV_RETURN_IF_ERROR(failure_.status());
      const bool done = (options_.duration > 0 && RunningTime() - start >= options_.duration) ||
                        (options_.operations > 0 && tally_.operations >= options_.operations);
      // The run must reach a round without faults, which alone shows that errors do not linger.
      if (!options_.go_on(tally_) || (done && round >= 2)) return tally_;
    }
  }

 private:
  void Fail(const absl::Status& error) {
    failure_.Update(error);
    if (!error.ok()) options_.on_failure(error);
  }

  absl::Status TryCompiling() {
    XLA_DEV_ASSIGN_OR_RETURN(const auto device, XlaDevice::Create(backend_, {}));
    XLA_DEV_ASSIGN_OR_RETURN(const auto addend, ZeroVariable(*device));
    XLA_DEV_ASSIGN_OR_RETURN(const auto variable, ZeroVariable(*device));
    const OpValues inputs = {*addend->Read(), variable};
    absl::Status status = add_.Compute(*device, inputs).status();
    if (absl::IsUnimplemented(status))
      tally_.without_variables = Message(std::exchange(status, absl::OkStatus()));
    status.Update(device->Sync());
    return status;
  }

  absl::Status RunRound(uint64_t round) {
    const bool inject_faults = round % 3 != 2;
    std::deque<CompletionTracker> trackers;
    for (int i = 0; i < options_.threads; ++i)
      trackers.emplace_back(inject_faults, [this](const absl::Status& error) { Fail(error); });
    const absl::Status ran = RunOnNewDevice(round, inject_faults, trackers);

    CachingAllocator& allocator = **backend_.allocator(options_.ordinal);
    XLA_DEV_RETURN_IF_ERROR(allocator.executor().Quiesce());
    XLA_DEV_RETURN_IF_ERROR(ran);
    backend_.deferred_releases().ReleaseFinished();
    for (const CompletionTracker& tracker : trackers) tracker.AddTo(tally_);
    if (round == 0) held_by_code_ = allocator.stats().live_blocks;
    if (const int64_t leaked = allocator.stats().live_blocks - held_by_code_; leaked != 0) {
      return Internal("{} blocks of device memory were never freed", leaked);
    }
    // Each outstanding completion may have a stream on loan.
    const int64_t most = int64_t{2} * CompletionTracker::kMostOutstanding * options_.threads;
    if (const int64_t streams = allocator.executor().live_resources().streams; streams > most) {
      return Internal("streams are leaking: {} are alive", streams);
    }
    return absl::OkStatus();
  }

  absl::Status RunOnNewDevice(uint64_t round, bool inject_faults,
                              std::deque<CompletionTracker>& trackers) {
    XLA_DEV_ASSIGN_OR_RETURN(
        const auto device,
        XlaDevice::Create(
            backend_, {.stream_mode = round % 4 == 3 ? StreamMode::kSingle : StreamMode::kMulti}));
    XLA_DEV_ASSIGN_OR_RETURN(const auto variable, ZeroVariable(*device));
    const RoundState state{backend_, *device, inject_faults,
                           tally_.without_variables.empty() ? &add_ : nullptr, variable};
    std::deque<StressThread> stress_threads;
    for (CompletionTracker& tracker : trackers) {
      std::seed_seq seed{options_.seed, options_.seed >> 32, round,
                         uint64_t{stress_threads.size()}};
      stress_threads.emplace_back(state, tracker, seed);
    }
    {
      std::vector<std::jthread> threads;
      for (StressThread& thread : stress_threads)
        threads.emplace_back([&thread] { thread.Run(kOperationsInRound); });
    }

    Words sum(kVariableWords);
    for (const StressThread& thread : stress_threads) {
      tally_.operations += kOperationsInRound;
      tally_.faults += thread.faults();
      tally_.fingerprint = tally_.fingerprint * 31 + thread.fingerprint();
      for (size_t i = 0; i < sum.size(); ++i) sum[i] += thread.added()[i];
    }
    XLA_DEV_ASSIGN_OR_RETURN(const Tensor value, variable->Read());
    stress_threads.front().Download(value, std::make_shared<Words>(sum),
                                    "the variable that all threads update");
    trackers.front().AwaitAll();
    trackers.front().Accept(device->Sync(), "the device");
    return absl::OkStatus();
  }

  Backend& backend_;
  const StressOptions& options_;
  CompilationCache cache_;
  LocalLaunch add_;
  StressTally tally_;
  int64_t held_by_code_ = 0;  // The blocks that the compiled function keeps.
  FirstError failure_;
};

}  // namespace

absl::StatusOr<StressTally> RunStress(Platform& platform, const StressOptions& options) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto backend,
                           Backend::Create(platform, {.allowed_devices = std::set{options.ordinal},
                                                      .memory_limit = kMemoryLimit}));
  XLA_DEV_ASSIGN_OR_RETURN(Function add, Function::FromHlo(kAddToVariable, /*updates=*/{1}));
  return StressRun(*backend, options, std::move(add)).Run();
}

}  // namespace xla_dev::run
