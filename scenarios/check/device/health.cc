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
double Growth(const DeviceResults& results, Gauge gauge) {
  return results.log(gauge).most - results.log(gauge).first;
}

void Escalate(CheckResult& result, CheckStatus status, const std::string& why, Advice advice) {
  result.message += "; " + why;
  if (status < result.status) return;
  result.status = status;
  result.advice = std::move(advice);
}

void JudgeEcc(DeviceResults& results) {
  if (results.Knows(kEccEnabled) && results.log(kEccEnabled).last == 0) {
    results.Add({"ecc",
                 CheckStatus::kWarn,
                 "ECC is off, so memory errors go unseen",
                 {"it was turned off", "turn it on with nvidia-smi -e 1, or waive ecc"}});
    return;
  }
  if (!results.Require("ecc", {kUncorrectedErrors})) return;
  const double errors = results.log(kUncorrectedErrors).most;
  CheckResult& result = results.Judge(
      "ecc", errors,
      fmt::format("uncorrectable (double-bit) ECC errors since the driver was loaded: {}", errors),
      {0, "DCGM's rule", CheckStatus::kFail, {"failing device memory", kReturnIt}});
  if (const double corrected = Growth(results, kCorrectedErrors); corrected > 0) {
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
    results.NotApplicable("row_remap", "the device retires pages instead");
  } else if (results.Require("row_remap", {kRemappedRows, kRemapPending, kRemapFailed})) {
    const double rows = results.log(kRemappedRows).most;
    CheckResult& result = results.Judge(
        "row_remap", rows, fmt::format("rows remapped for uncorrectable errors: {}", rows),
        {511, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (results.log(kRemapPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap is pending", pending);
    if (results.log(kRemapFailed).most > 0)
      Escalate(result, CheckStatus::kFail, "a row remap has failed", worn_out);
  }
  if (results.Knows(kRemappedRows) && !results.Knows(kRetiredPages)) {
    results.NotApplicable("retired_pages", "the device remaps rows instead");
  } else if (results.Require("retired_pages", {kRetiredPages, kRetirementPending})) {
    const double pages = results.log(kRetiredPages).most;
    CheckResult& result =
        results.Judge("retired_pages", pages, fmt::format("retired pages: {}", pages),
                      {62, "DCGM's rule", CheckStatus::kFail, worn_out});
    if (results.log(kRetirementPending).most > 0)
      Escalate(result, CheckStatus::kFail, "a retirement is pending", pending);
  }
}

void JudgeThrottling(DeviceResults& results) {
  if (!results.Require("throttle", {kThrottleReasons})) return;
  int reasons = 0;
  for (const double seen : results.log(kThrottleReasons).seen) reasons |= static_cast<int>(seen);
  if ((reasons & ~kPowerCap) == 0) {
    results.Pass("throttle",
                 reasons == 0 ? "no throttling"
                              : "only the power cap held the clocks down, as is usual under load");
    return;
  }
  const Advice advice =
      (reasons & kThermalSlowdown) != 0
          ? Advice{"it overheats", "check the airflow, the fans and the heat sink"}
          : Advice{"its power supply sags", "check the power cables and supplies"};
  results.Add({"throttle", CheckStatus::kFail,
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

void JudgeXids(DeviceResults& results) {
  if (!results.Require("xid", {kXid})) return;
  CheckResult& result = results.Pass("xid", "no Xid error during the check");
  std::vector<std::string> numbers;
  for (const double seen : results.log(kXid).seen) {
    const auto xid = static_cast<int>(seen);
    if (xid == 0) continue;
    numbers.push_back(std::to_string(xid));
    result.message =
        fmt::format("the driver reported Xid {} during the check", Join(numbers, ", "));
    // A program's own bug raises these, and another program is using the device.
    const bool may_be_theirs =
        results.log(kProcesses).first > 0 && std::set{13, 31, 43, 45}.contains(xid);
    if (may_be_theirs && result.status == CheckStatus::kFail) continue;
    result.status = may_be_theirs ? CheckStatus::kWarn : CheckStatus::kFail;
    result.advice = may_be_theirs
                        ? Advice{"another process faulted", "check again on an idle device"}
                        : Advice{ExplainXid(xid), kReturnIt};
  }
}

void JudgeNvLinks(DeviceResults& results) {
  const Advice mend = {"a faulty NVLink bridge, board or switch",
                       "run nvidia-smi nvlink -s, reseat it, and check again"};
  if (results.log(kNvLinksUp).code == absl::StatusCode::kNotFound &&
      results.limits.Find("nvlink")) {
    results.Judge("nvlink", 0, "the device has no NVLink", {.advice = mend});
  } else if (results.Require("nvlink", {kNvLinks, kNvLinksUp})) {
    const double links = results.log(kNvLinks).most;
    const double up = *results.log(kNvLinksUp).seen.begin();
    Expectation all{links, "the device's own count", CheckStatus::kFail, mend};
    if (results.log(kNvLinksUp).most == 0) {
      all.otherwise = CheckStatus::kWarn;
      all.advice = {"no bridge is fitted, or the fabric is down",
                    "if that is by design, set nvlink to 0 in --limits"};
    }
    results.Judge("nvlink", up,
                  fmt::format("{} of {} NVLinks are up{}", up, links,
                              up < links ? ", and the rest are down" : ""),
                  all);
  }
  if (!results.Require("nvlink_errors", {kNvLinkErrors, kNvLinkRecoveries})) return;
  // A checksum error is sent again unnoticed, whereas a recovery stops the link.
  const double errors = Growth(results, kNvLinkErrors);
  const double recoveries = Growth(results, kNvLinkRecoveries);
  results.Judge(
      "nvlink_errors", errors + recoveries,
      fmt::format("{} NVLink errors and {} recoveries during the check", errors, recoveries),
      {0, "a sound link has none", recoveries > 0 ? CheckStatus::kFail : CheckStatus::kWarn, mend});
}

}  // namespace

void JudgeHealth(DeviceResults& results) {
  const auto lost = std::ranges::find(results.gauges, absl::StatusCode::kDataLoss, &GaugeLog::code);
  if (lost != results.gauges.end()) {
    results.Add({"management",
                 CheckStatus::kFail,
                 lost->error,
                 {"the device or its driver is broken", kReturnIt}});
  } else if (std::ranges::any_of(results.gauges,
                                 [](const GaugeLog& log) { return log.readings > 0; })) {
    results.Pass("management", "the device answers health queries");
  } else {
    results.Require("management", {kCelsius});
  }
  if (results.Require("other_processes", {kProcesses})) {
    const double others = results.log(kProcesses).first;
    results.Judge("other_processes", others,
                  fmt::format("other processes on the device: {}", others),
                  {0,
                   "an idle device",
                   CheckStatus::kWarn,
                   {"the node is in use, which skews speeds and hides memory from the test",
                    "drain it, and check again"}});
  }
  JudgeEcc(results);
  JudgeRepairs(results);
  JudgeThrottling(results);
  JudgeXids(results);
  JudgeNvLinks(results);
  if (!results.Require("fabric", {kFabricReady})) return;
  if (results.log(kFabricReady).last > 0) {
    results.Pass("fabric", "the device has joined the NVLink fabric");
  } else {
    results.Add({"fabric",
                 CheckStatus::kFail,
                 "the NVLink fabric is not ready",
                 {"the fabric manager is not running, or has failed",
                  "start nvidia-fabricmanager, and read its log"}});
  }
}

// An idle link slows down, so it is judged by the best that it reached.
void JudgeLink(DeviceResults& results, Nanos watched) {
  const bool was_loaded = results.Figure("upload_bandwidth").has_value();
  const char* const reseat =
      "reseat the card and its riser, and check the slot's settings in the firmware; if it is by "
      "design, say so in --limits";
  if (was_loaded && results.Require("link_generation", {kLinkGeneration, kBestLinkGeneration})) {
    const double reached = results.log(kLinkGeneration).most;
    const double own = results.log(kOwnLinkGeneration).most;
    Expectation best{results.log(kBestLinkGeneration).most,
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
    results.Judge("link_generation", reached,
                  fmt::format("the link runs at PCIe Gen{} under load", reached), best);
  }
  if (was_loaded && results.Require("link_width", {kLinkWidth, kBestLinkWidth})) {
    const double reached = results.log(kLinkWidth).most;
    const double best = results.log(kBestLinkWidth).most;
    results.Judge("link_width", reached,
                  fmt::format("the link's width is x{} of x{} under load", reached, best),
                  {best,
                   "what the card and its slot support",
                   CheckStatus::kFail,
                   {"the link is narrow, because some lanes did not train", reseat}});
  }
  if (was_loaded && results.Require("link_replays", {kLinkReplays})) {
    constexpr double kReplaysAMinute = 80;
    const double replays = Growth(results, kLinkReplays);
    const double minutes = std::ceil(static_cast<double>(watched) / (60 * kSecond));
    results.Judge("link_replays", replays,
                  fmt::format("PCIe replays during the check: {}", replays),
                  {kReplaysAMinute * minutes,
                   "DCGM's 80, for each minute",
                   CheckStatus::kFail,
                   {"a poor signal on the link", "reseat the card, or change its riser or slot"}});
  }
}

}  // namespace xla_dev
