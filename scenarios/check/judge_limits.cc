#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "scenarios/check/device_results.h"

namespace xla_dev::check {
namespace {

bool CoversAny(const Limits::Section& section, const std::vector<DeviceResults>& all_results) {
  return std::ranges::any_of(
      all_results, [&](const DeviceResults& one) { return section.Covers(one.FactsForLimits()); });
}

}  // namespace

CheckResult JudgeLimits(const Limits& limits, const std::vector<DeviceResults>& all_results) {
  CheckResult result{Check::kLimits, CheckStatus::kWarn};
  const auto malformed =
      std::ranges::find_if(limits.sections, &Limits::Section::HasMalformedAddress);
  if (malformed != limits.sections.end()) {
    result.message = fmt::format("the entry with {} can match no device", malformed->Label());
    result.advice = {"that is not a PCI address", "write it as 0000:1a:00.0"};
    result.unsettled = true;
  } else if (limits.sections.empty()) {
    return {Check::kLimits, CheckStatus::kPass, "the limits are for every device"};
  } else if (std::ranges::any_of(limits.sections, [&](const Limits::Section& one) {
               return CoversAny(one, all_results);
             })) {
    return {Check::kLimits, CheckStatus::kPass, "the limits have an entry for this node"};
  } else {
    result.message = "no entry of the limits' devices is for a device here";
    result.advice = {"a name is misspelt, or this is other hardware",
                     "compare the file with xla-dev devices"};
  }
  return result;
}

std::vector<std::string> UnusedLimits(const Limits& limits,
                                      const std::vector<DeviceResults>& all_results,
                                      const std::vector<CheckResult>& node_checks) {
  std::set<std::string> idle;
  for (const DeviceResults& results : all_results) {
    for (const auto& [check, value] : results.limits.values) {
      const auto result = results.checks.find(check);
      const auto of_node = std::ranges::find(node_checks, check, &CheckResult::id);
      if (of_node != node_checks.end() && of_node->source == kLimitsSource) continue;
      if (result == results.checks.end() || result->second.source != kLimitsSource)
        idle.insert(NameOf(check));
    }
  }
  std::vector<std::string> gaps;
  for (const std::string& name : idle)
    gaps.push_back(fmt::format("the limit on {}, which judged nothing here", name));

  constexpr size_t kMostNamed = 50;  // A file may have an entry for every card of a fleet.
  size_t unmatched = 0;
  for (const Limits::Section& section : limits.sections) {
    if (CoversAny(section, all_results) || ++unmatched > kMostNamed) continue;
    gaps.push_back(fmt::format("the limits for {}, which no device here has", section.Label()));
  }
  if (unmatched > kMostNamed)
    gaps.push_back(fmt::format("{} more such entries", unmatched - kMostNamed));
  return gaps;
}

}  // namespace xla_dev::check
