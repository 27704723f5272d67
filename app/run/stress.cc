#include "scenarios/run/stress/stress.h"

#include <unistd.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <future>
#include <random>

#include "app/cli/console.h"
#include "app/cli/device_options.h"
#include "app/cli/flag_values.h"
#include "app/commands.h"
#include "reports/formats/text.h"
#include "scenarios/worker/device_list.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::run {
namespace {

struct StressFlags {
  DeviceOptions device;
  StressOptions options{.seed = std::random_device()()};
};

int64_t ResidentBytes() {
  const std::vector<std::string> pages = Split(ReadSystemFile("/proc/self/statm"), ' ');
  return pages.size() > 1 ? std::llround(ToNumber(pages[1])) * getpagesize() : 0;
}

// The run goes on in another thread, since a broken runtime may never come back from it.
class StressWatch {
 public:
  StressWatch(StressOptions options, Nanos timeout)
      : options_(std::move(options)), timeout_(timeout) {
    options_.on_failure = [this](const absl::Status& error) { Fail(Message(error)); };
    options_.go_on = [this](const StressTally& tally) {
      operations_ = tally.operations;
      last_progress_ = RunningTime();
      resident_.push_back(ResidentBytes());
      if (resident_.size() > kMostReadings)
        resident_.erase(resident_.begin() + kMostReadings / 2, resident_.end() - 1);
      return StopSignal() == 0;
    };
  }

  int Run(const DeviceOptions& device) {
    std::future<int> run = std::async(std::launch::async, [&] { return OpenAndRun(device); });
    while (run.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
      if (StopSignal() != 0 && RunningTime() - last_progress_ > 2 * kSecond)
        std::_Exit(kExitSignalBase + StopSignal());
      if (RunningTime() - last_progress_ > timeout_) {
        Fail(fmt::format("it hung: no round ended for {}, so work or a completion was lost",
                         FormatDuration(static_cast<double>(timeout_))));
      }
    }
    return run.get();
  }

 private:
  static constexpr size_t kMostReadings = 2000;

  int OpenAndRun(const DeviceOptions& device) {
    const DeviceRequest request = device.Request();
    const absl::StatusOr<std::unique_ptr<Platform>> platform = OpenPlatform(request.platform);
    if (!platform.ok()) return ComplainOfDevices(platform.status(), device);
    const absl::StatusOr<DeviceList> found = ListDevices(**platform, request);
    if (!found.ok()) return ComplainOfDevices(found.status(), device);
    if (found->devices.empty())
      return ComplainOfDevices(Unavailable("{}", found->unusable.front().cause), device);
    options_.ordinal = found->devices.front().ordinal;
    again_ = fmt::format("xla-dev stress --platform {} --device {} --threads {} --seed {}",
                         found->platform, options_.ordinal, options_.threads, options_.seed);
    opened_ = true;
    // The seed is printed first, in case the process crashes.
    Print(fmt::format("{}\nSeed {}, {}.\n", DeviceHeadline(found->platform, found->devices.front()),
                      options_.seed, FormatCount(options_.threads, "thread")))
        .IgnoreError();

    const Nanos start = RunningTime();
    const absl::StatusOr<StressTally> tally = RunStress(**platform, options_);
    if (!tally.ok()) Fail(Message(tally.status()));
    if (!tally->without_variables.empty())
      Warn("Variables were not updated: " + tally->without_variables);
    Print(Wrap(StopSignal() == 0 ? "PASS  " : "INTERRUPTED  ",
               Summary(*tally, RunningTime() - start)))
        .IgnoreError();
    return StopSignal() == 0 ? kExitOk : kExitSignalBase + StopSignal();
  }

  std::string Summary(const StressTally& tally, Nanos elapsed) const {
    return fmt::format(
        "{} operations with {} injected faults in {}. {} completions fired once each. {} results "
        "were right, and {} carried a fault's error. The process held {} once warm and {} at the "
        "end. Fingerprint {:016x}.",
        tally.operations, tally.faults, FormatDuration(static_cast<double>(elapsed)),
        tally.completions, tally.verified, tally.spoilt,
        FormatBytes(resident_[resident_.size() / 4]), FormatBytes(resident_.back()),
        tally.fingerprint);
  }

  // Without the destructors, which could hang. The lock lets only the first failure speak.
  [[noreturn]] void Fail(const std::string& what) {
    const MutexLock lock(failing_);
    const int64_t through_round = operations_ + 1;
    PrintError(Wrap("FAIL  ", what));
    if (opened_) {
      PrintError(
          fmt::format("To repeat these operations (the threads' timing may differ):\n  "
                      "{} --operations {}\n",
                      again_, through_round));
    }
    std::_Exit(kExitFinding);
  }

  StressOptions options_;
  const Nanos timeout_;
  std::string again_;
  std::atomic<bool> opened_ = false;
  std::atomic<int64_t> operations_ = 0;
  std::atomic<Nanos> last_progress_ = RunningTime();
  std::vector<int64_t> resident_;  // After each of the first rounds, and after the last.
  Mutex failing_;
};

int Stress(const StressFlags& flags) {
  StressOptions options = flags.options;
  if (options.duration == 0 && options.operations == 0) options.duration = 10 * kSecond;
  return StressWatch(std::move(options), flags.device.timeout.value_or(60 * kSecond))
      .Run(flags.device);
}

}  // namespace

Command StressCommand() {
  const auto flags = std::make_shared<StressFlags>();
  return {
      "stress",
      "Try the runtime and the driver with random work and faults",
      {
          {"--duration", "TIME", TimeSpan(&flags->options.duration),
           "Run for this long (default: 10s)"},
          {"--operations", "N", Count(&flags->options.operations, int64_t{1} << 50),
           "Stop after about N operations"},
          {"--seed", "N", Seed(&flags->options.seed),
           "Repeat the operations of an earlier run (default: random)"},
          {"--threads", "N", Count(&flags->options.threads, 64), "Use N threads (default: 8)"},
          flags->device.TimeoutFlag("Report a hang after this long without progress (default: 1m)"),
          flags->device.PlatformFlag(),
          flags->device.OneDeviceFlag(),
      },
      "",
      [flags] { return Stress(*flags); }};
}

}  // namespace xla_dev::run
