#include "scenarios/check/node/node_watch.h"

#include "scenarios/check/node/node_judge.h"
#include "scenarios/check/worker_pool.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev::check {
namespace {

void JudgeCounters(NodeJudge& judge) {
  judge.history.SetTime(judge.files.time);
  judge.JudgeInfiniBand();
  judge.JudgePcieErrors();
  judge.JudgeHostMemory();
}

// Keeps, of each check, the graver of two readings' results.
void KeepGraver(const CheckResult& earlier, CheckResult& later) {
  if (earlier.status > later.status) later = earlier;
}

}  // namespace

void NodeWatch::Read() {
  if (!failure_.ok()) return;
  absl::StatusOr<Reply> reply = WorkerPool(kNoPlatform, options_.timeout)
                                    .AskAbout({.probe = Probe::kNodeFiles,
                                               .timeout = options_.quick_timeout,
                                               .log_age = options_.log_age,
                                               .root = options_.sysroot});
  if (reply.ok()) readings_.push_back(std::move(reply->files));
  if (StopSignal() == 0) failure_ = reply.status();
}

void NodeWatch::Judge(bool has_every_gpu, std::vector<DeviceResults>& devices,
                      CheckReport& report) const {
  const DeviceLimits& limits =
      devices.empty() ? options_.limits.everywhere : devices.front().limits;
  const absl::StatusOr<std::string> path =
      options_.state ? *options_.state : CounterHistory::DefaultPath(options_.sysroot);
  const absl::StatusOr<CounterHistory> stored =
      path.ok() ? CounterHistory::Load(*path, files().boot_id) : path.status();
  CounterHistory history = stored.value_or(CounterHistory());

  std::vector<CheckResult> checks;
  std::vector<std::string> not_tested;
  for (const NodeFiles& files : readings_) {
    const std::vector<DeviceResults> earlier = devices;
    NodeJudge judge{files, limits, history, devices};
    JudgeCounters(judge);
    for (size_t i = 0; i < checks.size(); ++i) KeepGraver(checks[i], judge.checks[i]);
    for (size_t i = 0; i < devices.size(); ++i) {
      for (const auto& [name, result] : earlier[i].checks)
        KeepGraver(result, devices[i].checks.at(name));
    }
    checks = judge.checks;
    not_tested = judge.not_tested;
  }
  const NodeFiles last = files();
  NodeJudge judge{last, limits, history, devices, checks, not_tested};
  judge.JudgeKernelLog(options_.level == kPassiveLevel, has_every_gpu);
  report.not_tested.insert(report.not_tested.end(), judge.not_tested.begin(),
                           judge.not_tested.end());

  Findings findings("node_files");
  if (!failure_.ok() || readings_.empty()) {
    findings.Add(
        absl::IsDeadlineExceeded(failure_) ? CheckStatus::kFail : CheckStatus::kSkip,
        "/sys and /dev/kmsg could not be read: " +
            (failure_.ok() ? "the check was interrupted" : Message(failure_)),
        {"a driver or an adapter has stopped responding", "run ibstat, and look in dmesg"});
  }
  const absl::Status saved = history.empty() ? absl::OkStatus()
                             : stored.ok()   ? history.Save(*path)
                                             : stored.status();
  // A passive check has only the stored values to tell a rise by.
  if (!saved.ok() && (options_.level == kPassiveLevel || options_.state)) {
    findings.Add(CheckStatus::kSkip, "the error counters cannot be kept: " + Message(saved),
                 {"", "remove that file, or give another with --state"});
  } else if (history.met_new_counter()) {
    report.not_tested.emplace_back(
        "the rise of error counters before this check, as no earlier check left their values");
  }
  judge.checks.push_back(findings.Result("the kernel's files answer"));

  for (CheckResult& result : judge.checks) {
    result.waived = limits.Waives(result);
    report.checks.push_back(std::move(result));
  }
}

}  // namespace xla_dev::check
