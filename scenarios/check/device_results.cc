#include "scenarios/check/device_results.h"

namespace xla_dev::check {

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

}  // namespace xla_dev::check
