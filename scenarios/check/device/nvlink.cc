#include "scenarios/check/judges.h"

namespace xla_dev::check {
namespace {

using enum Gauge;

void JudgeLinkStates(DeviceResults& results) {
  const Advice advice = {"a faulty NVLink bridge, board or switch",
                         "run nvidia-smi nvlink -s, reseat it, and check again"};
  if (results.log(kNvLinksUp).code == absl::StatusCode::kNotFound &&
      results.limits.Find("nvlink")) {
    results.Judge("nvlink", 0, "the device has no NVLink", {.advice = advice});
  } else if (results.Require("nvlink", {kNvLinks, kNvLinksUp})) {
    const double links = results.log(kNvLinks).most;
    const double up = *results.log(kNvLinksUp).seen.begin();
    Expectation all{links, "the device's own count", CheckStatus::kFail, advice};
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
  const double errors = results.Growth(kNvLinkErrors);
  const double recoveries = results.Growth(kNvLinkRecoveries);
  results.Judge(
      "nvlink_errors", errors + recoveries,
      fmt::format("{} NVLink errors and {} recoveries during the check", errors, recoveries),
      {0, "a sound link has none", recoveries > 0 ? CheckStatus::kFail : CheckStatus::kWarn,
       advice});
}

}  // namespace

void JudgeNvLinks(DeviceResults& results) {
  JudgeLinkStates(results);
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

}  // namespace xla_dev::check
