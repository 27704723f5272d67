#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include <fmt/format.h>

#include "scenarios/check/node/node_judge.h"
#include "xla_dev/base/advice.h"
#include "xla_dev/base/units.h"

// What the errors in the kernel's log mean, and the Xids that the driver announces during a check.
namespace xla_dev::check {
namespace {

// What one of the driver's Xid errors means, after the actions in NVIDIA's catalogue.
struct XidClass {
  // From the mildest to the gravest.
  enum class Kind : uint8_t {
    kHarmless,
    kCleanUp,  // It follows another error, or a program that was killed.
    kProgram,  // A program's own bug raises it.
    kWarning,
    kFault
  };

  Kind kind;
  Advice advice;
};

XidClass ClassOfXid(int xid) {
  using enum XidClass::Kind;
  const auto is = [&](std::initializer_list<int> list) {
    return std::ranges::count(list, xid) > 0;
  };
  const auto within = [&](int first, int last) { return xid >= first && xid <= last; };
  const char* const reset = "reset the GPU or reboot; if it recurs, send the card back";

  if (is({14, 37, 38, 43, 44, 66, 67, 93, 106, 107, 108, 137, 141, 152, 153, 162, 163}))
    return {kHarmless, {"harmless to the GPU"}};
  if (xid == 45)
    return {
        kCleanUp,
        {"a clean-up after another error or a killed program", "check again on an idle device"}};
  if (is({8, 11, 13, 25, 31, 32, 39, 40, 41, 60, 75, 76, 77, 80, 88, 89, 139}) || within(68, 72) ||
      within(82, 86) || within(96, 105) || within(126, 135))
    return {kProgram, {"a program's fault", "check again on an idle device"}};
  if (xid == 63)
    return {kWarning, {"a memory row or page had to be mended", "see row_remap and retired_pages"}};
  if (is({92, 121, 157, 160, 161}))
    return {kWarning, {"a memory or C2C error that the GPU dealt with", "watch whether it recurs"}};
  if (xid == 94)
    return {kWarning,
            {"a memory error that was contained to one program",
             "restart that program, and see row_remap"}};
  if (is({164, 165}))
    return {kWarning,
            {"the circuit that smooths its power is wearing out",
             "turn power smoothing off, or plan to replace the card"}};

  if (xid == 79)
    return {kFault,
            {"the GPU fell off the bus",
             "restart the machine; if it recurs, check how the card is seated and powered, then "
             "send it back"}};
  if (is({48, 171, 172}))
    return {kFault,
            {"an uncorrectable double-bit memory error",
             "reset the GPU or reboot, and see row_remap; if it recurs, send the card back"}};
  if (is({95, 140})) return {kFault, {"an uncorrectable memory error", reset}};
  if (xid == 64) return {kFault, {"a memory row or page could not be mended", reset}};
  if (is({119, 120})) return {kFault, {"a fault of the GPU System Processor", reset}};
  if (is({46, 62, 109, 110, 136, 143, 155, 156, 158}))
    return {kFault, {"a fault that needs a reset", reset}};
  if (xid == 74 || within(144, 150))
    return {kFault,
            {"an NVLink error", "check the NVLinks and their switches first, then reset the GPU"}};
  if (xid == 54) return {kFault, {"the card lacks auxiliary power", "check its power cables"}};
  if (xid == 78)
    return {kFault,
            {"a fault of the virtual GPU's software", "update the driver and the vGPU software"}};
  if (xid == 151)
    return {kFault, {"a fault in rotating the encryption keys", "restart the virtual machine"}};
  if (xid == 154)
    return {kFault,
            {"the driver asks for a recovery action",
             "reset the GPU or reboot, as recovery_action or nvidia-smi -q says"}};
  return {kFault,
          {"a fault that xla-dev does not know", "look it up in NVIDIA's catalogue of Xid errors"}};
}

using EventKind = LogEvent::Kind;

Fault XidFault(int number, const std::string& address, CheckStatus status,
               const std::string& where) {
  const Advice advice = ClassOfXid(number).advice;
  return {.check = Check::kXid,
          .part = address,
          .kind = std::to_string(number),
          .status = status,
          .message =
              fmt::format("Xid {} ({}) of the GPU at {}, {}", number, advice.cause, address, where),
          .advice = advice,
          .xid = number};
}

// A program's own errors say nothing of the node, and the log does not say whose they were.
Fault LoggedXid(const LogEvent& event, const std::string& where) {
  const XidClass::Kind kind = ClassOfXid(event.number).kind;
  return XidFault(event.number, event.address,
                  kind < XidClass::Kind::kWarning                       ? CheckStatus::kPass
                  : kind == XidClass::Kind::kWarning || event.non_fatal ? CheckStatus::kWarn
                                                                        : CheckStatus::kFail,
                  where);
}

// The switch's host interface and its thermal slowdown log lines that say neither fatal nor
// non-fatal.
Fault LoggedSxid(const LogEvent& event, const std::string& where) {
  constexpr int kSlowdownEnds = 10005;
  const bool is_mild =
      event.non_fatal || event.number == 10001 || event.number == 10002 || event.number == 10004;
  const CheckStatus status = event.number == kSlowdownEnds ? CheckStatus::kPass
                             : is_mild                     ? CheckStatus::kWarn
                                                           : CheckStatus::kFail;
  const bool is_fatal = status == CheckStatus::kFail;
  return {
      .check = Check::kSxid,
      .part = event.address,
      .kind = std::to_string(event.number),
      .status = status,
      .message = fmt::format("SXid {} ({}) of the NVSwitch at {}, {}", event.number,
                             is_fatal ? "fatal" : "non-fatal", event.address, where),
      .advice = {"an error of an NVSwitch or one of its links",
                 is_fatal
                     ? "reset all GPUs and NVSwitches, or reboot; if it recurs, report the board"
                     : "watch whether it recurs"},
      .xid = event.number};
}

Fault ExplainEvent(const LogEvent& event, const NodeJudge& judge) {
  const std::string where = event.count > 1 ? fmt::format("{} times in the kernel log", event.count)
                                            : "in the kernel log";
  const auto fault = [&](Check check, const char* kind, const std::string& what, Advice advice) {
    return Fault{check,
                 judge.PartAt(event.address),
                 event.address + " " + kind,
                 event.non_fatal ? CheckStatus::kWarn : CheckStatus::kFail,
                 what + ", " + where,
                 std::move(advice)};
  };
  const Advice host = {
      "a faulty CPU, memory module or board of the host",
      "read the lines around Hardware Error in dmesg, and the event log of the BMC"};
  const std::string mildly =
      event.non_fatal ? " that the host survived or that an earlier boot left" : "";
  switch (event.kind) {
    case EventKind::kXid:
      return LoggedXid(event, where);
    case EventKind::kSxid:
      return LoggedSxid(event, where);
    case EventKind::kDriverStart:
      return fault(
          Check::kKernelLog, "start",
          "the driver failed to start the GPU at " + event.address + " (RmInitAdapter failed)",
          {"the card, its power or its firmware failed, or the driver does not fit it",
           "power-cycle the node; if it recurs, reseat the card, then send it back"});
    case EventKind::kLinkDiscovery:
      return fault(Check::kKernelLog, "discovery",
                   "the driver failed to discover NVLinks (postRxDetLinkMask)",
                   {"an NVLink or its switch did not come back", "reboot the node"});
    case EventKind::kUnifiedMemory:
      return fault(Check::kKernelLog, "unified memory",
                   "the driver's unified memory has had a fatal error",
                   {"a GPU or the driver failed", "reboot the node"});
    case EventKind::kPcieFatal:
      return fault(Check::kPcieErrors, "logged", event.address + " has had a fatal PCIe error",
                   PoorPcieLink());
    case EventKind::kPcieRecovery:
      return fault(Check::kPcieErrors, "recovery",
                   event.address + " did not recover from a PCIe error", PoorPcieLink());
    case EventKind::kAdapterFirmware:
      return fault(
          Check::kIbErrors, "firmware",
          "the firmware of the adapter at " + event.address + " has failed",
          {"a faulty adapter or firmware",
           "reset the adapter with mlxfwreset, or reboot; if it recurs, update or replace it"});
    case EventKind::kAdapterHeat: {
      Fault heat =
          fault(Check::kIbErrors, "heat", "the adapter at " + event.address + " has been too hot",
                {"the adapter or its transceiver overheats", "check the airflow"});
      heat.status = CheckStatus::kWarn;
      return heat;
    }
    case EventKind::kHostFirmware:
      return fault(Check::kHostErrors, "firmware",
                   "the firmware reports an uncorrected hardware error" + mildly, host);
    case EventKind::kMachineCheck:
      break;
  }
  return fault(Check::kHostErrors, "machine check",
               "a CPU reports an uncorrected machine check" + mildly, host);
}

void NoteLiveXids(const DeviceResults& results, int level, NodeJudge& judge) {
  using enum XidClass::Kind;
  const std::string& address = results.device.pci_address;
  for (const double seen : results.log(Gauge::kXid).seen) {
    const auto number = static_cast<int>(seen);
    if (number == 0) continue;
    const XidClass::Kind kind = ClassOfXid(number).kind;
    // Our own kernels are right, so on an idle device their fault is the device's.
    const bool is_ours =
        kind == kProgram && level != kPassiveLevel && results.log(Gauge::kProcesses).first == 0;
    // Only the log's line says whether an Xid is fatal, or is the end of a recovery action. Without
    // that line, NVLink's are judged by the action that the driver asks for.
    const bool is_logged = std::ranges::any_of(judge.files.log.events, [&](const LogEvent& event) {
      return event.kind == EventKind::kXid && event.address == address && event.number == number &&
             (event.non_fatal || event.mended);
    });
    const bool needs_no_action = (number == 154 || (number >= 144 && number <= 150)) &&
                                 results.Knows(Gauge::kRecoveryAction) &&
                                 results.log(Gauge::kRecoveryAction).most == 0;
    const bool is_grave = kind == kFault && !is_logged && !needs_no_action;
    Fault fault = XidFault(number, address,
                           kind == kHarmless || (level == kPassiveLevel && kind < kWarning)
                               ? CheckStatus::kPass
                           : is_grave || is_ours ? CheckStatus::kFail
                                                 : CheckStatus::kWarn,
                           "during the check");
    fault.can_be_mended = LogEvent{.number = number}.CanBeMended();
    if (judge.files.uptime > 0) fault.uptime = judge.files.uptime;
    if (is_ours) {
      fault.advice = {"a sound kernel faulted", kReturnIt};
      fault.retest.level = level;
    }
    if (fault.status != CheckStatus::kFail || is_ours) fault.kind += " live";
    judge.events.Add(fault);
  }
  // What our own kernels met, they can disprove.
  if (results.stopped_by || !results.checks.contains(Check::kRelease) ||
      !results.Knows(Gauge::kXid))
    return;
  judge.events.End([&](const Fault& fault) {
    return fault.check == Check::kXid && fault.part == address && fault.retest.level > 0 &&
           fault.retest.level <= level;
  });
}

// The active levels need no privilege, so to them an unreadable log is unsettled only under
// --strict.
CheckResult UnreadLog(Check check, const KernelLog& log, bool is_passive) {
  return {.id = check,
          .message = "cannot read /dev/kmsg: " + log.error,
          .advice = {"", "run as root or with CAP_SYSLOG, or waive kernel_log in --limits"},
          .unsettled = is_passive,
          .lacks_log = true};
}

}  // namespace

void NodeJudge::NoteLog(int level) {
  const auto answers = [&](const std::string& address) {
    return std::ranges::any_of(devices, [&](const DeviceResults& one) {
      return one.device.pci_address == address && one.Knows(Gauge::kCelsius);
    });
  };
  for (const DeviceResults& results : devices) NoteLiveXids(results, level, *this);
  std::set<std::string> over;
  for (const LogEvent& event : files.log.events) {
    Fault fault = ExplainEvent(event, *this);
    if (event.non_fatal) fault.kind += " non-fatal";
    fault.can_be_mended = event.CanBeMended();
    fault.uptime = event.time;
    // The driver tries again whenever a program opens a GPU that did not start.
    const bool has_started = event.kind == EventKind::kDriverStart && answers(event.address);
    if (event.mended || has_started) {
      over.insert(fault.Id());
      fault.kind += " mended";
      fault.status = has_started ? CheckStatus::kWarn : CheckStatus::kPass;
      fault.message += ", which the driver has since mended";
      fault.xid = 0;
    }
    events.Add(fault, {event.last_line, static_cast<double>(event.count)});
  }
  // An event that the log no longer has is older than the line which says that it is mended.
  events.End([&](const Fault& fault) {
    return over.contains(fault.Id()) || (fault.check == Check::kKernelLog && answers(fault.part)) ||
           (fault.can_be_mended && std::ranges::any_of(files.log.mended, [&](const auto& mend) {
              return PartAt(mend.first) == fault.part &&
                     (mend.second < 0 || mend.second >= fault.uptime);
            }));
  });
}

void NodeJudge::JudgeLog(bool is_passive, bool has_every_gpu) {
  const KernelLog& log = files.log;
  const bool is_read = log.error.empty();
  for (DeviceResults& results : devices) {
    if (results.device.runs_on_host) continue;
    CheckFindings findings(Check::kXid);
    events.Take(Check::kXid, results.device.pci_address, results.limits, findings);
    const CheckResult result = findings.Result(
        is_read ? "no Xid error of the device" : "no Xid error of the device during the check");
    if (result.status == CheckStatus::kFail || (is_passive && is_read) ||
        (!is_passive &&
         (result.status == CheckStatus::kWarn || results.Require(Check::kXid, {Gauge::kXid})))) {
      results.Add(result);
    } else if (is_passive) {
      results.Add(UnreadLog(Check::kXid, log, is_passive));
    }
  }

  // A GPU that has fallen off the bus, or never started, may be in the log and nowhere else.
  CheckFindings strays(Check::kKernelLog);
  if (record.log_read_at > 0 && log.begins > record.log_read_at) {
    strays.Add(CheckStatus::kWarn,
               fmt::format("the kernel overwrote {} of its log before any check read it",
                           FormatDuration(1e9 * (log.begins - record.log_read_at))),
               {"something floods the log",
                "look in the journal for errors of that time, and check more often"});
  }
  if (is_read) record.log_read_at = std::max(record.log_read_at, files.uptime);
  if (!log.damage.empty()) strays.Add(CheckStatus::kSkip, "in /dev/kmsg, " + log.damage);
  for (const Check check : {Check::kXid, Check::kKernelLog}) {
    for (const std::string& part : events.PartsOf(check)) {
      const bool is_checked = std::ranges::any_of(
          devices, [&](const DeviceResults& one) { return one.device.pci_address == part; });
      if (has_every_gpu || is_checked || part == kHostPart) {
        events.Take(check, part, limits, strays);
      } else {
        not_tested.push_back(fmt::format("the errors of {}, which was not checked", part));
      }
    }
  }
  CheckFindings switches(Check::kSxid);
  events.TakeAll(Check::kSxid, limits, switches);
  CheckFindings host(Check::kHostErrors);
  events.TakeAll(Check::kHostErrors, limits, host);
  for (const CheckResult& result :
       {strays.Result("the kernel log was read"),
        switches.Result("the kernel log has no error of an NVSwitch"),
        host.Result("the kernel log has no uncorrected error of the host")})
    checks.push_back(is_read || result.status == CheckStatus::kFail
                         ? result
                         : UnreadLog(result.id, log, is_passive));

  if (!is_read)
    not_tested.push_back("Xids and other errors in the kernel log, as /dev/kmsg cannot be read: " +
                         log.error);
  if (log.begins > 0)
    not_tested.push_back(fmt::format("the kernel log's first {}, which it no longer holds",
                                     FormatDuration(1e9 * log.begins)));
}

}  // namespace xla_dev::check
