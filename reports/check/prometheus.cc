#include "reports/formats/prometheus.h"

#include <fmt/format.h>

#include "reports/check/check_report.h"

namespace xla_dev::check {

std::string RenderPrometheus(const CheckReport& report) {
  const std::string node =
      fmt::format(R"(node="{}",platform="{}")", LabelValue(report.context.host_name),
                  LabelValue(report.context.platform));
  const auto labels = [&](const CheckResult& check) {
    const CheckedDevice* const device = report.DeviceOf(check);
    return fmt::format(R"({},check="{}",device="{}",uuid="{}")", node, check.name(),
                       check.device ? std::to_string(*check.device) : "",
                       device == nullptr ? "" : LabelValue(device->uuid));
  };
  // Ranks on one node each write a file, and the collector refuses a series that appears twice.
  const std::string rank = FactText(report.context.settings, "rank");
  const std::string own = rank.empty() ? "" : fmt::format(R"(,rank="{}")", LabelValue(rank));

  std::string text;
  const auto add = [&](std::string_view name, const std::string& series, double value) {
    text += fmt::format("xla_dev_check_{}{{{}{}}} {}\n", name, series, own, value);
  };
  text += GaugeHeader("check_passed", "1 if the last check of the node passed.");
  add("passed", node, report.verdict() == Verdict::kPass ? 1 : 0);
  text += GaugeHeader("check_level", "The level of the last check.");
  add("level", node, report.level);
  text += GaugeHeader("check_timestamp_seconds", "When it ended.");
  add("timestamp_seconds", node, report.finished);
  text += GaugeHeader("check_status",
                      "0 pass, 1 skip, 2 warn, 3 fail. A check that does not apply is left out.");
  for (const CheckResult& check : report.checks) {
    if (check.applies) add("status", labels(check), static_cast<int>(check.status));
  }
  for (const auto& [name, member] :
       {std::pair{"value", &CheckResult::value}, {"expected", &CheckResult::expected}}) {
    text += GaugeHeader(fmt::format("check_{}", name), "In the unit that the label names.");
    for (const CheckResult& check : report.checks) {
      if (!(check.*member)) continue;
      const auto [unit, value] = InBaseUnit(check.kind().quantity, *(check.*member));
      add(name, fmt::format(R"({},unit="{}")", labels(check), unit), value);
    }
  }
  return text;
}

}  // namespace xla_dev::check
