#include "scenarios/check/device/health.h"

#include <algorithm>
#include <array>

#include "scenarios/check/device/card_models.h"
#include "scenarios/check/device_results.h"
#include "scenarios/check/findings.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

void AddToLog(const absl::StatusOr<double>& reading, GaugeLog& log) {
  if (!reading.ok()) {
    if (log.code == absl::StatusCode::kDataLoss) return;
    log.code = reading.status().code();
    log.error = Message(reading.status());
    return;
  }
  constexpr size_t kMostSeen = 64;
  if (log.readings++ == 0) log.first = *reading;
  log.last = *reading;
  log.most = std::max(log.most, *reading);
  log.sum += *reading;
  if (log.seen.size() < kMostSeen) log.seen.insert(*reading);
}

using enum Gauge;

void JudgeThrottling(DeviceResults& results) {
  if (!results.Require(Check::kThrottle, {kThrottleReasons})) return;
  const int reasons = results.BitsSeen(kThrottleReasons);
  if ((reasons & ~kPowerCap) == 0) {
    results.Pass(Check::kThrottle,
                 reasons == 0 ? "no throttling"
                              : "only the power cap held the clocks down, as is usual under load");
    return;
  }
  const Advice advice =
      (reasons & kThermalSlowdown) != 0
          ? Advice{"it overheats", "check the airflow, the fans and the heat sink"}
          : Advice{"the node's power supply sags or has lost a unit",
                   "check the node's power supplies, feeds and cables, and not the card"};
  results.Add({Check::kThrottle, CheckStatus::kFail,
               "the clocks were throttled by " + DescribeThrottling(reasons), advice});
}

void JudgeRecoveryAction(DeviceResults& results) {
  constexpr Check check = Check::kRecoveryAction;
  if (results.Lacks(kRecoveryAction, "the recovery action that the driver asks for")) {
    results.NotApplicable(check, "the driver names no recovery action for this device");
    return;
  }
  if (!results.Require(check, {kRecoveryAction})) return;
  constexpr auto kActions = std::to_array<std::pair<const char*, const char*>>({
      {"no recovery action", ""},
      {"a reset of the GPU", "reset the GPU with nvidia-smi -r, or reboot"},
      {"a reboot", "reboot the node"},
      {"a drain of peer traffic", "drain the jobs that use peer (P2P) traffic, and check again"},
      {"a drain and a reset of the GPU",
       "drain the node, and then reset the GPU with nvidia-smi -r"},
      {"a recovery action", "do what nvidia-smi -q shows as its GPU Recovery Action"},
  });
  const auto action =
      std::min(static_cast<size_t>(results.log(kRecoveryAction).most), kActions.size() - 1);
  CheckResult& result =
      results.Pass(check, fmt::format("the driver asks for {}", kActions.at(action).first));
  if (action == 0) return;
  result.status = CheckStatus::kFail;
  result.advice = {"an earlier error left the device unfit for work", kActions.at(action).second};
}

using enum Gauge;

void Escalate(CheckResult& result, CheckStatus status, const std::string& why, Advice advice) {
  result.message += "; " + why;
  if (status < result.status) return;
  result.status = status;
  result.advice = std::move(advice);
}

void JudgeEcc(DeviceResults& results) {
  if (results.Knows(kEccEnabled) && results.log(kEccEnabled).last == 0) {
    if (ModelOf(results.device.name).ships_without_ecc) {
      results.NotApplicable(Check::kEcc, "ECC is off, as this model is shipped");
      return;
    }
    results.Add({Check::kEcc,
                 CheckStatus::kWarn,
                 "ECC is off, so memory errors go unseen",
                 {"it was turned off", "turn it on with nvidia-smi -e 1, or waive ecc"}});
    return;
  }
  if (!results.Require(Check::kEcc, {kUncorrectedErrors})) return;
  const double errors = results.log(kUncorrectedErrors).most;
  CheckResult& result = results.Judge(
      Check::kEcc, errors,
      fmt::format("uncorrectable (double-bit) ECC errors since the driver was loaded: {}", errors),
      {0, "DCGM's rule", CheckStatus::kFail, {"failing device memory", kReturnIt}});
  if (const double corrected = results.Growth(kCorrectedErrors); corrected > 0) {
    Escalate(result, CheckStatus::kWarn,
             fmt::format("{} were corrected during the check", corrected),
             {"a weak memory cell", "run level 3, and watch whether they multiply"});
  }
}

// A device repairs its memory in one of two ways, so an answer about one settles the other.
void JudgeRepairs(DeviceResults& results) {
  const Advice pending = {"a memory error has not been mended yet",
                          "reset the GPU or reboot, and check again"};
  const Advice worn_out = {"the memory has more faults than it can mend", "send the card back"};
  if (results.Knows(kRetiredPages) && !results.Knows(kRemappedRows)) {
    results.NotApplicable(Check::kRowRemap, "the device retires pages instead");
  } else if (results.Require(Check::kRowRemap, {kRemappedRows, kRemapPending, kRemapFailed})) {
    const double rows = results.log(kRemappedRows).most;
    CheckResult& result = results.Judge(
        Check::kRowRemap, rows, fmt::format("rows remapped for uncorrectable errors: {}", rows),
        {511, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (results.log(kRemapPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap is pending", pending);
    if (results.log(kRemapFailed).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap has failed", worn_out);
  }
  if (results.Knows(kRemappedRows) && !results.Knows(kRetiredPages)) {
    results.NotApplicable(Check::kRetiredPages, "the device remaps rows instead");
  } else if (results.Require(Check::kRetiredPages, {kRetiredPages, kRetirementPending})) {
    const double pages = results.log(kRetiredPages).most;
    CheckResult& result =
        results.Judge(Check::kRetiredPages, pages, fmt::format("retired pages: {}", pages),
                      {62, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (results.log(kRetirementPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a retirement is pending", pending);
  }
}

void JudgeMemoryFlags(DeviceResults& results) {
  struct Flag {
    Gauge gauge;
    const char* subject;
    const char* if_set;
    Advice advice;
  };
  constexpr Check check = Check::kMemoryFlags;
  if (!results.Knows(kUnrepairableMemory) && !results.Require(check, {kCelsius})) return;
  CheckFindings findings(check);
  bool has_any = false;
  for (const Flag& flag :
       {Flag{kUnrepairableMemory,
             "the flag of unrepairable memory",
             "the device has unrepairable memory",
             {"the memory has more faults than it can mend", "send the card back"}},
        Flag{kSramThresholdExceeded,
             "the SRAM error threshold",
             "the SRAM error threshold is exceeded",
             {"too many uncorrectable errors in the memory on the chip", "send the card back"}},
        Flag{kRepairPending,
             "pending repairs",
             "the repair of a memory channel or a TPC is pending",
             {"a faulty part has not been replaced by its spare yet",
              "reset the GPU or reboot, and check again"}}}) {
    if (results.Lacks(flag.gauge, flag.subject)) continue;
    has_any = true;
    const GaugeLog& log = results.log(flag.gauge);
    if (log.most > 0) findings.Add(CheckStatus::kFail, flag.if_set, flag.advice);
    if (log.readings == 0)
      findings.AddUnreadable(flag.subject,
                             log.error.empty() ? "its health was never read" : log.error);
  }
  results.Add(has_any
                  ? findings.Result("no flag of faulty memory is set")
                  : CheckResult::NotApplicable(check, "the device has no flags of faulty memory"));
}

}  // namespace

HealthWatch::HealthWatch(absl::StatusOr<std::unique_ptr<HealthMonitor>> monitor)
    : monitor_(std::move(monitor)), logs_(kGauges) {
  Read(kGauges);
  sampler_ = std::jthread([this](const std::stop_token& stop) {
    while (true) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      if (stop.stop_requested()) return;
      Read(kQuickGauges);
    }
  });
}

std::vector<GaugeLog> HealthWatch::Read(int gauges) {
  const MutexLock lock(mutex_);
  for (int i = 0; i < gauges; ++i) {
    AddToLog(monitor_.ok() ? (*monitor_)->Read(static_cast<Gauge>(i)) : monitor_.status(),
             logs_[i]);
  }
  return logs_;
}

absl::StatusOr<GaugeProbe::Reply> GaugeProbe::Run(Prober& prober) const {
  prober.RenewTimeout();  // A first request has extra time for CUDA to start, which this does not
                          // need.
  auto& watch = prober.Kept<std::optional<HealthWatch>>();
  if (!watch) watch.emplace(prober.platform().OpenMonitor(prober.ordinal));
  return watch->Read(gauges);
}

void JudgeHealth(DeviceResults& results) {
  const auto lost = std::ranges::find(results.gauges, absl::StatusCode::kDataLoss, &GaugeLog::code);
  if (lost != results.gauges.end()) {
    results.Add({Check::kManagement,
                 CheckStatus::kFail,
                 lost->error,
                 {"the device or its driver is broken", kReturnIt}});
  } else if (std::ranges::any_of(results.gauges,
                                 [](const GaugeLog& log) { return log.readings > 0; })) {
    results.Pass(Check::kManagement, "the device answers health queries");
  } else {
    results.Require(Check::kManagement, {kCelsius});
  }
  if (results.Require(Check::kOtherProcesses, {kProcesses})) {
    const double others = results.log(kProcesses).first;
    results.Judge(Check::kOtherProcesses, others,
                  fmt::format("other processes on the device: {}", others),
                  {0,
                   "an idle device",
                   CheckStatus::kWarn,
                   {"the node is in use, which skews speeds and hides memory from the test",
                    "drain it, and check again"}});
  }

  JudgeThrottling(results);
  JudgeRecoveryAction(results);
}

void JudgeMemoryErrors(DeviceResults& results) {
  JudgeEcc(results);
  JudgeRepairs(results);
  JudgeMemoryFlags(results);
}

}  // namespace xla_dev::check
