#include "reports/check/check_report.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace xla_dev::check {

const char* NameOf(CheckStatus status) {
  return std::to_array({"pass", "skip", "warn", "fail"}).at(static_cast<size_t>(status));
}

Verdict CheckReport::verdict() const {
  const bool fails =
      std::ranges::any_of(checks, [&](const CheckResult& one) { return one.Fails(strict); });
  const bool settled = context.complete && std::ranges::none_of(checks, &CheckResult::Unsettled);
  return fails ? Verdict::kFail : settled ? Verdict::kPass : Verdict::kInconclusive;
}

std::string CheckReport::DescribeInterruption() const {
  const std::string activity = FactText(context.settings, "deadline_came_during");
  return activity.empty() ? "interrupted" : fmt::format("the deadline came first ({})", activity);
}

std::string CheckReport::Subject(const CheckResult& result) const {
  if (result.device) return fmt::format("{}:{}", context.platform, *result.device);
  return of_plugin() ? "plug-in" : "node";
}

const CheckedDevice* CheckReport::DeviceOf(const CheckResult& result) const {
  const auto found = std::ranges::find(devices, result.device, &CheckedDevice::ordinal);
  return found == devices.end() ? nullptr : &*found;
}

void CheckReport::AddDevice(const Facts& device) {
  context.devices.push_back(device);
  const std::string uuid = FactText(device, "uuid");
  const std::string identity =
      uuid.empty() ? "" : fmt::format(" · {} · {}", FactText(device, "pci_address"), uuid);
  const double ordinal = std::clamp(FactNumber(device, "ordinal").value_or(0), 0.0, 1e6);
  devices.push_back(
      {static_cast<int>(ordinal), uuid, DescribeDevice(context.platform, device) + identity});
}

}  // namespace xla_dev::check
