#include "scenarios/check/node/node_watch.h"

#include "scenarios/check/node/node_judge.h"
#include "scenarios/check/worker_pool.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"

namespace xla_dev::check {
namespace {

// The patterns of every entry, since the devices that choose among the entries are not known yet.
std::vector<std::string> PortsToRead(const Limits& limits) {
  std::vector<std::string> patterns = limits.everywhere.fabric;
  for (const Limits::Section& section : limits.sections) {
    if (!patterns.empty())
      patterns.insert(patterns.end(), section.limits.fabric.begin(), section.limits.fabric.end());
  }
  return patterns;
}

}  // namespace

void NodeWatch::Read() {
  if (!failure_.ok()) return;
  absl::StatusOr<NodeFiles> reply =
      WorkerPool(kNoPlatform, options_.quick_timeout)
          .AskAbout(NodeFilesProbe{options_.sysroot, PortsToRead(options_.limits), refused_});
  if (StopSignal() == 0) failure_ = reply.status();
  if (!reply.ok()) return;
  for (const PortFiles& port : readings_.emplace_back(*std::move(reply)).ports) {
    for (const auto& [file, error] : port.folder.errors) {
      if (error == EINVAL && file.find("counters/") != std::string::npos)
        refused_.insert(port.folder.path + "/" + file);
    }
  }
}

void NodeWatch::Judge(bool has_every_gpu, const std::set<std::string>& repaired, NodeRecord& record,
                      std::vector<DeviceResults>& devices, CheckReport& report) const {
  const DeviceLimits& limits = NodeLimits(options_, devices);
  const bool has_counters = !record.counters.empty();
  Events events(
      record, repaired,
      options_.log_age > 0 ? files().uptime - static_cast<double>(options_.log_age) / kSecond : 0);
  NodeJudge last{files(), limits, record, events, devices};
  last.NoteLog(options_.level);
  for (const NodeFiles& reading : readings_) {
    NodeJudge earlier{reading, limits, record, events, devices, /*gives_results=*/false};
    NodeJudge& judge = &reading == &files() ? last : earlier;
    judge.JudgeInfiniBand();
    judge.JudgePcieErrors();
    judge.JudgeHostMemory();
  }
  last.JudgeLog(options_.level == kPassiveLevel, has_every_gpu);
  if (!has_counters && !record.counters.empty())
    last.not_tested.emplace_back(
        "the rise of error counters before this check, as no earlier check left their values");

  CheckFindings findings(Check::kNodeFiles);
  if (!failure_.ok() || readings_.empty()) {
    findings.Add(
        absl::IsDeadlineExceeded(failure_) ? CheckStatus::kFail : CheckStatus::kSkip,
        "/sys and /dev/kmsg could not be read: " +
            (failure_.ok() ? "the check was interrupted" : Message(failure_)),
        {"a driver or an adapter has stopped responding", "run ibstat, and look in dmesg"});
  }
  last.checks.push_back(findings.Result("the kernel's files answer"));
  report.checks.insert(report.checks.end(), last.checks.begin(), last.checks.end());
  report.not_tested.insert(report.not_tested.end(), last.not_tested.begin(), last.not_tested.end());
}

}  // namespace xla_dev::check
