#include <algorithm>

#include <fmt/format.h>

#include "scenarios/check/device/xid_classes.h"
#include "scenarios/check/node/node_judge.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// One that the driver announced during the check, or that the kernel's log holds.
struct SeenXid {
  int number;
  CheckStatus status;
  std::string where;
};

// A program's own errors say nothing of the node, and the log does not say whose they were.
CheckStatus StatusOfLogged(const LoggedXid& xid) {
  const XidClass::Kind kind = ClassOfXid(xid.number).kind;
  if (kind < XidClass::Kind::kWarning) return CheckStatus::kPass;
  return kind == XidClass::Kind::kWarning || xid.non_fatal ? CheckStatus::kWarn
                                                           : CheckStatus::kFail;
}

std::string HowOften(const LoggedXid& xid) {
  return xid.count > 1 ? fmt::format("{} times in the kernel's log", xid.count)
                       : "in the kernel's log";
}

std::vector<SeenXid> XidsDuringCheck(const DeviceResults& results, bool is_passive) {
  using enum XidClass::Kind;
  std::vector<SeenXid> xids;
  for (const double seen : results.log(Gauge::kXid).seen) {
    const auto number = static_cast<int>(seen);
    const XidClass::Kind kind = ClassOfXid(number).kind;
    // Our own kernels are right, so on an idle device their fault is the device's.
    const bool is_ours = kind == kProgram && results.log(Gauge::kProcesses).first == 0;
    const CheckStatus status = kind == kHarmless || (is_passive && kind < kWarning)
                                   ? CheckStatus::kPass
                               : kind == kFault || is_ours ? CheckStatus::kFail
                                                           : CheckStatus::kWarn;
    if (number != 0) xids.push_back({number, status, "during the check"});
  }
  return xids;
}

CheckResult JudgeXids(std::vector<SeenXid> xids, Findings findings, const std::string& if_sound) {
  // Xid 154 only follows the error that says what happened.
  std::ranges::stable_sort(xids, std::greater(), [](const SeenXid& xid) {
    return std::pair(xid.status, xid.number != 154);
  });
  for (const SeenXid& xid : xids) {
    XidClass about = ClassOfXid(xid.number);
    if (about.kind == XidClass::Kind::kProgram && xid.status == CheckStatus::kFail)
      about.advice = {"a sound kernel faulted", kReturnIt};
    findings.Add(xid.status,
                 fmt::format("Xid {} ({}) {}", xid.number, about.advice.cause, xid.where),
                 about.advice);
  }
  CheckResult result = findings.Result(if_sound);
  if (!xids.empty() && xids.front().status != CheckStatus::kPass)
    result.value = xids.front().number;
  return result;
}

CheckResult JudgeSwitches(const KernelLog& log) {
  Findings findings("sxid");
  for (const LoggedXid& xid : log.xids) {
    if (!xid.of_switch) continue;
    findings.Add(
        xid.non_fatal ? CheckStatus::kWarn : CheckStatus::kFail,
        fmt::format("SXid {} ({}) of the NVSwitch at {}, {}", xid.number,
                    xid.non_fatal ? "non-fatal" : "fatal", xid.address, HowOften(xid)),
        {"an error of an NVSwitch or one of its links",
         xid.non_fatal
             ? "watch whether it recurs"
             : "reset all GPUs and NVSwitches, or reboot; if it recurs, report the board"});
  }
  return findings.Result("the kernel's log has no error of an NVSwitch");
}

// The active levels need no privilege, so to them an unreadable log is only something not tested.
CheckResult UnreadLog(const std::string& name, const KernelLog& log, bool is_passive) {
  return {.name = name,
          .message = kUnreadableLog + log.error,
          .advice = {"", "run as root or with CAP_SYSLOG, or waive kernel_log in --limits"},
          .applies = is_passive,
          .unsettled = is_passive};
}

}  // namespace

void NodeJudge::JudgeKernelLog(bool is_passive, bool has_every_gpu) {
  const KernelLog& log = files.log;
  const bool is_read = log.error.empty();
  std::map<std::string, std::vector<SeenXid>> unclaimed;
  for (const LoggedXid& xid : log.xids) {
    if (!xid.of_switch)
      unclaimed[xid.address].push_back({xid.number, StatusOfLogged(xid), HowOften(xid)});
  }

  for (DeviceResults& results : devices) {
    if (results.device.runs_on_host) continue;
    std::vector<SeenXid> xids = XidsDuringCheck(results, is_passive);
    if (const auto logged = unclaimed.extract(results.device.pci_address))
      xids.insert(xids.end(), logged.mapped().begin(), logged.mapped().end());
    const CheckResult result = JudgeXids(
        xids, Findings("xid"),
        is_read ? "no Xid error of the device" : "no Xid error of the device during the check");
    if (result.status != CheckStatus::kPass ||
        (is_passive ? is_read : results.Require("xid", {Gauge::kXid}))) {
      results.Add(result);
    } else if (is_passive) {
      results.Add(UnreadLog("xid", log, is_passive));
    }
  }

  // A GPU that has fallen off the bus may be in the log and nowhere else.
  std::vector<SeenXid> strays;
  for (const auto& [address, xids] : unclaimed) {
    if (!has_every_gpu)
      not_tested.push_back(fmt::format("the Xids of {}, which was not checked", address));
    for (const SeenXid& xid : has_every_gpu ? xids : std::vector<SeenXid>())
      strays.push_back(
          {xid.number, xid.status, fmt::format("of a GPU at {}, {}", address, xid.where)});
  }
  Findings findings("kernel_log");
  if (!log.damage.empty()) findings.Add(CheckStatus::kSkip, "in /dev/kmsg, " + log.damage);
  for (const CheckResult& result :
       {JudgeXids(strays, findings, "the kernel's log was read"), JudgeSwitches(log)})
    checks.push_back(is_read || result.status == CheckStatus::kFail
                         ? result
                         : UnreadLog(result.name, log, is_passive));

  if (!is_read)
    not_tested.push_back("Xids and SXids in the kernel log, as /dev/kmsg cannot be read: " +
                         log.error);
  if (log.begins > 0)
    not_tested.push_back(fmt::format("the kernel log's first {}, which it no longer holds",
                                     FormatDuration(1e9 * log.begins)));
}

}  // namespace xla_dev::check
