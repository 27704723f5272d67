#include "scenarios/check/device_results.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

namespace xla_dev::check {
namespace {

bool CoversAny(const Limits::Section& section, const std::vector<DeviceResults>& all_results) {
  return std::ranges::any_of(
      all_results, [&](const DeviceResults& one) { return section.Covers(one.FactsForLimits()); });
}

}  // namespace

CheckResult& DeviceResults::Add(CheckResult result) {
  result.device = device.ordinal;
  const Check check = result.id;
  return checks[check] = std::move(result);
}

CheckResult& DeviceResults::Pass(Check check, std::string message) {
  return Add({check, CheckStatus::kPass, std::move(message)});
}

CheckResult& DeviceResults::Skip(Check check, std::string reason) {
  return Add({check, CheckStatus::kSkip, std::move(reason)});
}

CheckResult& DeviceResults::NotApplicable(Check check, std::string reason) {
  return Add(CheckResult::NotApplicable(check, std::move(reason)));
}

CheckResult& DeviceResults::Judge(Check check, double value, std::string message,
                                  Expectation expectation) {
  if (const std::optional<double> limit = limits.Find(check)) {
    expectation = {limit, kLimitsSource, CheckStatus::kFail, std::move(expectation.advice)};
  }
  CheckResult& result = Add({.id = check, .message = std::move(message), .value = value});
  if (!expectation.value) {
    result.message += ", but " + expectation.source;
    result.applies = !device.runs_on_host;  // A CPU's speeds are only compared across a fleet.
    return result;
  }
  const bool kept = result.kind().bound == CheckKind::Bound::kFloor ? value >= *expectation.value
                                                                    : value <= *expectation.value;
  result.status = kept ? CheckStatus::kPass : expectation.otherwise;
  result.expected = expectation.value;
  result.source = std::move(expectation.source);
  if (!kept) result.advice = std::move(expectation.advice);
  return result;
}

bool DeviceResults::Require(Check check, std::initializer_list<Gauge> needed) {
  for (const Gauge gauge : needed) {
    const GaugeLog& found = log(gauge);
    if (found.code == absl::StatusCode::kDataLoss) {
      Skip(check, "its health could not be read to the end");
    } else if (Knows(gauge)) {
      continue;
    } else if (found.code == absl::StatusCode::kNotFound) {
      NotApplicable(check, found.error);
    } else {
      Skip(check, found.error.empty() ? "its health was never read" : found.error);
    }
    return false;
  }
  return true;
}

int DeviceResults::BitsSeen(Gauge gauge) const {
  int bits = 0;
  for (const double seen : log(gauge).seen) bits |= static_cast<int>(seen);
  return bits;
}

bool DeviceResults::Lacks(Gauge gauge, const std::string& what) {
  using enum absl::StatusCode;
  const absl::StatusCode code = log(gauge).code;
  if (Knows(gauge) || !Knows(Gauge::kCelsius)) return false;
  if (code == kUnavailable) not_tested.insert(what + ", which this driver is too old to give");
  if (code == kPermissionDenied) not_tested.insert(what + ", which needs root");
  return code == kUnavailable || code == kPermissionDenied || code == kUnimplemented ||
         code == kInvalidArgument;
}

std::map<std::string, std::string> DeviceResults::FactsForLimits() const {
  return {{"name", device.name},
          {"link", device.link},
          {"pci_address", device.pci_address},
          {"uuid", device.uuid}};
}

std::optional<double> DeviceResults::Figure(Check check) const {
  return checks.contains(check) ? checks.at(check).value : std::nullopt;
}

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
