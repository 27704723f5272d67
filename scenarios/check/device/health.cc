#include <algorithm>
#include <cmath>

#include "scenarios/check/judges.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

using enum Gauge;

// Counters go on from when the driver was loaded.
double Growth(const Dossier& dossier, Gauge gauge) {
  return dossier.log(gauge).most - dossier.log(gauge).first;
}

void Escalate(CheckResult& result, CheckStatus status, const std::string& why, Advice advice) {
  result.message += "; " + why;
  if (status < result.status) return;
  result.status = status;
  result.advice = std::move(advice);
}

void JudgeEcc(Dossier& dossier) {
  if (dossier.Knows(kEccEnabled) && dossier.log(kEccEnabled).last == 0) {
    dossier.Add({"ecc",
                 CheckStatus::kWarn,
                 "ECC is off, so memory errors go unseen",
                 {"it was turned off", "turn it on with nvidia-smi -e 1, or waive ecc"}});
    return;
  }
  if (!dossier.Require("ecc", {kUncorrectedErrors})) return;
  const double errors = dossier.log(kUncorrectedErrors).most;
  CheckResult& result = dossier.Judge(
      "ecc", errors,
      fmt::format("uncorrectable (double-bit) ECC errors since the driver was loaded: {}", errors),
      {0, "DCGM's rule", CheckStatus::kFail, {"failing device memory", kReturnIt}});
  if (const double corrected = Growth(dossier, kCorrectedErrors); corrected > 0) {
    Escalate(result, CheckStatus::kWarn,
             fmt::format("{} were corrected during the check", corrected),
             {"a weak memory cell", "run level 3, and watch whether they multiply"});
  }
}

// A device mends its memory in one of two ways, so an answer about one settles the other.
void JudgeRepairs(Dossier& dossier) {
  const Advice pending = {"a memory error has not been mended yet",
                          "reset the GPU or reboot, and check again"};
  const Advice worn_out = {"the memory has more faults than it can mend", "send the card back"};
  if (dossier.Knows(kRetiredPages) && !dossier.Knows(kRemappedRows)) {
    dossier.NotApplicable("row_remap", "the device retires pages instead");
  } else if (dossier.Require("row_remap", {kRemappedRows, kRemapPending, kRemapFailed})) {
    const double rows = dossier.log(kRemappedRows).most;
    CheckResult& result = dossier.Judge(
        "row_remap", rows, fmt::format("rows remapped for uncorrectable errors: {}", rows),
        {511, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (dossier.log(kRemapPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap is pending", pending);
    if (dossier.log(kRemapFailed).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap has failed", worn_out);
  }
  if (dossier.Knows(kRemappedRows) && !dossier.Knows(kRetiredPages)) {
    dossier.NotApplicable("retired_pages", "the device remaps rows instead");
  } else if (dossier.Require("retired_pages", {kRetiredPages, kRetirementPending})) {
    const double pages = dossier.log(kRetiredPages).most;
    CheckResult& result =
        dossier.Judge("retired_pages", pages, fmt::format("retired pages: {}", pages),
                      {62, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (dossier.log(kRetirementPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a retirement is pending", pending);
  }
}

void JudgeThrottling(Dossier& dossier) {
  if (!dossier.Require("throttle", {kThrottleReasons})) return;
  int reasons = 0;
  for (const double seen : dossier.log(kThrottleReasons).seen) reasons |= static_cast<int>(seen);
  if ((reasons & ~kPowerCap) == 0) {
    dossier.Pass("throttle",
                 reasons == 0 ? "no throttling"
                              : "only the power cap held the clocks down, as is usual under load");
    return;
  }
  const Advice advice =
      (reasons & kThermalSlowdown) != 0
          ? Advice{"it overheats", "check the airflow, the fans and the heat sink"}
          : Advice{"its power supply sags", "check the power cables and supplies"};
  dossier.Add({"throttle", CheckStatus::kFail,
               "the clocks were throttled by " + DescribeThrottling(reasons), advice});
}

const char* ExplainXid(int xid) {
  switch (xid) {
    case 48:
    case 94:
    case 95:
      return "an uncorrectable memory error";
    case 63:
    case 64:
      return "a memory row or page that had to be mended";
    case 74:
      return "an NVLink error";
    case 79:
      return "the GPU fell off the bus";
    case 119:
    case 120:
      return "a fault of the GPU's system processor";
    default:
      return "a fault that NVIDIA's catalogue of Xid errors describes";
  }
}

void JudgeXids(Dossier& dossier) {
  if (!dossier.Require("xid", {kXid})) return;
  CheckResult& result = dossier.Pass("xid", "no Xid error during the check");
  std::vector<std::string> numbers;
  for (const double seen : dossier.log(kXid).seen) {
    const auto xid = static_cast<int>(seen);
    if (xid == 0) continue;
    numbers.push_back(std::to_string(xid));
    result.message =
        fmt::format("the driver reported Xid {} during the check", Join(numbers, ", "));
    // A program's own bug raises these, and another program is using the device.
    const bool may_be_theirs =
        dossier.log(kProcesses).first > 0 && std::set{13, 31, 43, 45}.contains(xid);
    if (may_be_theirs && result.status == CheckStatus::kFail) continue;
    result.status = may_be_theirs ? CheckStatus::kWarn : CheckStatus::kFail;
    result.advice = may_be_theirs
                        ? Advice{"another process faulted", "check again on an idle device"}
                        : Advice{ExplainXid(xid), kReturnIt};
  }
}

void JudgeNvLinks(Dossier& dossier) {
  const Advice mend = {"a faulty NVLink bridge, board or switch",
                       "run nvidia-smi nvlink -s, reseat it, and check again"};
  if (dossier.log(kNvLinksUp).code == absl::StatusCode::kNotFound &&
      dossier.limits.Find("nvlink")) {
    dossier.Judge("nvlink", 0, "the device has no NVLink", {.advice = mend});
  } else if (dossier.Require("nvlink", {kNvLinks, kNvLinksUp})) {
    const double links = dossier.log(kNvLinks).most;
    const double up = *dossier.log(kNvLinksUp).seen.begin();
    Expectation all{links, "the device's own count", CheckStatus::kFail, mend};
    if (dossier.log(kNvLinksUp).most == 0) {
      all.otherwise = CheckStatus::kWarn;
      all.advice = {"no bridge is fitted, or the fabric is down",
                    "if that is by design, set nvlink to 0 in --limits"};
    }
    dossier.Judge("nvlink", up,
                  fmt::format("{} of {} NVLinks are up{}", up, links,
                              up < links ? ", and the rest are down" : ""),
                  all);
  }
  if (!dossier.Require("nvlink_errors", {kNvLinkErrors, kNvLinkRecoveries})) return;
  // A checksum error is sent again unnoticed, whereas a recovery stops the link.
  const double errors = Growth(dossier, kNvLinkErrors);
  const double recoveries = Growth(dossier, kNvLinkRecoveries);
  dossier.Judge(
      "nvlink_errors", errors + recoveries,
      fmt::format("{} NVLink errors and {} recoveries during the check", errors, recoveries),
      {0, "a sound link has none", recoveries > 0 ? CheckStatus::kFail : CheckStatus::kWarn, mend});
}

}  // namespace

void JudgeHealth(Dossier& dossier) {
  const auto lost = std::ranges::find(dossier.gauges, absl::StatusCode::kDataLoss, &GaugeLog::code);
  if (lost != dossier.gauges.end()) {
    dossier.Add({"management",
                 CheckStatus::kFail,
                 lost->error,
                 {"the device or its driver is broken", kReturnIt}});
  } else if (std::ranges::any_of(dossier.gauges,
                                 [](const GaugeLog& log) { return log.readings > 0; })) {
    dossier.Pass("management", "the device answers health queries");
  } else {
    dossier.Require("management", {kCelsius});
  }
  if (dossier.Require("other_processes", {kProcesses})) {
    const double others = dossier.log(kProcesses).first;
    dossier.Judge("other_processes", others,
                  fmt::format("other processes on the device: {}", others),
                  {0,
                   "an idle device",
                   CheckStatus::kWarn,
                   {"the node is in use, which skews speeds and hides memory from the test",
                    "drain it, and check again"}});
  }
  JudgeEcc(dossier);
  JudgeRepairs(dossier);
  JudgeThrottling(dossier);
  JudgeXids(dossier);
  JudgeNvLinks(dossier);
  if (!dossier.Require("fabric", {kFabricReady})) return;
  if (dossier.log(kFabricReady).last > 0) {
    dossier.Pass("fabric", "the device has joined the NVLink fabric");
  } else {
    dossier.Add({"fabric",
                 CheckStatus::kFail,
                 "the NVLink fabric is not ready",
                 {"the fabric manager is not running, or has failed",
                  "start nvidia-fabricmanager, and read its log"}});
  }
}

// An idle link slows down, so it is judged by the best that it reached.
void JudgeLink(Dossier& dossier, Nanos watched) {
  const bool was_loaded = dossier.Figure("upload_bandwidth").has_value();
  const char* const reseat =
      "reseat the card and its riser, and check the slot's settings in the firmware; if it is by "
      "design, say so in --limits";
  if (was_loaded && dossier.Require("link_generation", {kLinkGeneration, kBestLinkGeneration})) {
    const double reached = dossier.log(kLinkGeneration).most;
    const double own = dossier.log(kOwnLinkGeneration).most;
    Expectation best{dossier.log(kBestLinkGeneration).most,
                     "what the card and its slot support",
                     CheckStatus::kFail,
                     {"the link trained at a lower speed", reseat}};
    if (reached >= best.value && own > reached) {
      best = {own,
              "what the card supports",
              CheckStatus::kWarn,
              {"the slot is older than the card, or its firmware limits it",
               "if that is by design, set link_generation in --limits"}};
    }
    dossier.Judge("link_generation", reached,
                  fmt::format("the link runs at PCIe Gen{} under load", reached), best);
  }
  if (was_loaded && dossier.Require("link_width", {kLinkWidth, kBestLinkWidth})) {
    const double reached = dossier.log(kLinkWidth).most;
    const double best = dossier.log(kBestLinkWidth).most;
    dossier.Judge("link_width", reached,
                  fmt::format("the link's width is x{} of x{} under load", reached, best),
                  {best,
                   "what the card and its slot support",
                   CheckStatus::kFail,
                   {"the link is narrow, because some lanes did not train", reseat}});
  }
  if (was_loaded && dossier.Require("link_replays", {kLinkReplays})) {
    constexpr double kReplaysAMinute = 80;
    const double replays = Growth(dossier, kLinkReplays);
    const double minutes = std::ceil(static_cast<double>(watched) / (60 * kSecond));
    dossier.Judge("link_replays", replays,
                  fmt::format("PCIe replays during the check: {}", replays),
                  {kReplaysAMinute * minutes,
                   "DCGM's 80, for each minute",
                   CheckStatus::kFail,
                   {"a poor signal on the link", "reseat the card, or change its riser or slot"}});
  }
}

}  // namespace xla_dev
