#include <algorithm>

#include "scenarios/check/device/card_models.h"
#include "scenarios/check/device_results.h"
#include "scenarios/check/findings.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

using enum Gauge;

Advice FaultyLink() {
  return {"a faulty NVLink bridge, board or switch",
          "run nvidia-smi nvlink -s, reseat it, and check again"};
}

// What the cards of one model in a machine show together.
struct LinkedSiblings {
  double most_up = 0;
  bool has_fabric = false;
  int count = 0;
};

LinkedSiblings SiblingsOf(const DeviceResults& results,
                          const std::vector<DeviceResults>& all_results) {
  LinkedSiblings siblings;
  for (const DeviceResults& other : all_results) {
    if (other.device.name != results.device.name) continue;
    siblings.most_up = std::max(siblings.most_up, other.log(kNvLinksUp).most);
    siblings.has_fabric = siblings.has_fabric || other.Knows(kFabricReady);
    siblings.count += 1;
  }
  return siblings;
}

// Nothing where a card with no link up is ordinary.
std::optional<Expectation> ExpectedLinks(const DeviceResults& results,
                                         const LinkedSiblings& siblings) {
  const CardModel& model = ModelOf(results.device.name);
  const bool is_wired = model.is_on_board || siblings.has_fabric;
  const double listed = results.log(kNvLinks).most;
  Expectation own{model.nvlinks > 0 ? model.nvlinks : listed,
                  model.nvlinks > 0 ? "what this model has" : "the device's own count",
                  CheckStatus::kFail, FaultyLink()};
  const Advice unlinked = {"no bridge is fitted, or NVLink is off",
                           "if that is by design, set nvlink to 0 in --limits"};
  const double up = results.log(kNvLinksUp).most;
  if (up > 0 && own.value >= siblings.most_up) return own;
  if (up < siblings.most_up) {
    return Expectation{siblings.most_up, "what its siblings have",
                       is_wired ? CheckStatus::kFail : CheckStatus::kWarn,
                       is_wired || up > 0 ? FaultyLink() : unlinked};
  }
  if (up > 0 || (results.Knows(kFabricReady) && listed > 0)) return own;
  // A virtual machine with one card of a board gets no links.
  if (model.is_on_board && siblings.count > 1 && own.value > 0)
    return Expectation{own.value, own.source, CheckStatus::kWarn, unlinked};
  return std::nullopt;
}

void JudgeLinkStates(DeviceResults& results, const LinkedSiblings& siblings) {
  const bool has_none = results.log(kNvLinksUp).code == absl::StatusCode::kNotFound;
  const bool is_hidden = has_none && results.log(kPartitioned).most > 0;
  if ((is_hidden || !has_none) && !results.Require(Check::kNvlink, {kNvLinks, kNvLinksUp})) return;
  const double up = has_none ? 0 : *results.log(kNvLinksUp).seen.begin();
  const std::optional<Expectation> expected = ExpectedLinks(results, siblings);
  const std::string message =
      has_none ? "the device has no NVLink"
               : fmt::format("{} of {} NVLinks are up", up, results.log(kNvLinks).most);
  if (expected || results.limits.Find(Check::kNvlink)) {
    results.Judge(Check::kNvlink, up, message,
                  expected.value_or(Expectation{.advice = FaultyLink()}));
  } else {
    results.NotApplicable(Check::kNvlink, has_none ? message : "no NVLink is connected");
  }
}

void JudgeLinkErrors(DeviceResults& results) {
  if (!results.Require(Check::kNvlinkErrors, {kNvLinkErrors, kNvLinkRecoveries})) return;
  // A checksum error is sent again unnoticed, whereas a recovery stops the link.
  const double errors = results.Growth(kNvLinkErrors);
  const double recoveries = results.Growth(kNvLinkRecoveries);
  // From Blackwell on, the recoveries that succeed are counted apart, and lose no data.
  const double mended = results.Growth(kNvLinkMendedRecoveries);
  results.Judge(Check::kNvlinkErrors, errors + recoveries + mended,
                fmt::format("{} NVLink errors and {} recoveries during the check{}", errors,
                            recoveries + mended,
                            mended > 0 ? fmt::format(", of which {} succeeded", mended) : ""),
                {0, "a sound link has none",
                 recoveries > 0 ? CheckStatus::kFail : CheckStatus::kWarn, FaultyLink()});
}

void JudgeFabric(DeviceResults& results) {
  if (!results.Require(Check::kFabric, {kFabricReady, kFabricFaults})) return;
  std::vector<std::string> faults;
  for (const auto& [fault, words] : {std::pair{kDegradedBandwidth, "degraded bandwidth"},
                                     {kRouteRecovery, "a route recovery in progress"},
                                     {kUnhealthyRoute, "an unhealthy route"},
                                     {kTimeoutRecovery, "an access timeout recovery in progress"},
                                     {kWrongConfiguration, "an incorrect configuration"}}) {
    if ((results.BitsSeen(kFabricFaults) & fault) != 0) faults.emplace_back(words);
  }
  if (results.log(kFabricReady).last == 0) {
    results.Add({Check::kFabric,
                 CheckStatus::kFail,
                 "the NVLink fabric is not ready",
                 {"the fabric manager is not running, or has failed",
                  "start nvidia-fabricmanager, and read its log"}});
  } else if (!faults.empty()) {
    results.Add(
        {Check::kFabric,
         CheckStatus::kFail,
         "the NVLink fabric has " + Join(faults, " and "),
         {"a faulty or misconfigured NVLink, cable or switch",
          "read the fabric manager's log, check the links and switches, then reset the GPU"}});
  } else {
    results.Pass(Check::kFabric, "the device has joined the NVLink fabric");
  }
}

void JudgeC2c(DeviceResults& results) {
  if (!results.Require(Check::kC2c, {kC2cLinks, kC2cLinksUp})) return;
  const double links = results.log(kC2cLinks).most;
  const double up = *results.log(kC2cLinksUp).seen.begin();
  results.Judge(Check::kC2c, up, fmt::format("{} of {} C2C links to the CPU are up", up, links),
                {std::max(links, 1.0),
                 "the device's own count",
                 CheckStatus::kFail,
                 {"a C2C link did not train", kReturnIt}});
}

}  // namespace

void JudgeNvLinks(DeviceResults& results, const std::vector<DeviceResults>& all_results,
                  bool is_starting) {
  JudgeLinkStates(results, SiblingsOf(results, all_results));
  JudgeLinkErrors(results);
  JudgeFabric(results);
  JudgeC2c(results);
  if (!is_starting || !results.Knows(kFabricReady) || results.log(kFabricReady).last > 0) return;
  // The fabric manager also trains the links.
  for (const Check check : {Check::kFabric, Check::kNvlink}) {
    if (CheckResult& result = results.checks.at(check); result.status >= CheckStatus::kWarn)
      ExcuseAsStarting(result);
  }
}

}  // namespace xla_dev::check
