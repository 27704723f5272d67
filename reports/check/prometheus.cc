#include <algorithm>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "base/input_file.h"
#include "base/text.h"
#include "reports/check/check_report.h"

namespace xla_dev {
namespace {

std::string LabelValue(const std::string& text) {
  return absl::StrReplaceAll(RepairUtf8(Printable(text)), {{"\\", "\\\\"}, {"\"", "\\\""}});
}

std::string GaugeHeader(std::string_view name, std::string_view help) {
  return fmt::format("# HELP xla_dev_check_{0} {1}\n# TYPE xla_dev_check_{0} gauge\n", name, help);
}

}  // namespace

std::string RenderPrometheus(const CheckReport& report) {
  const std::string node = fmt::format(
      R"(node="{}",platform="{}")", LabelValue(report.context.host_name), report.context.platform);
  const auto labels = [&](const CheckResult& check) {
    const auto device =
        std::ranges::find(report.devices, check.device.value_or(-1), &CheckedDevice::ordinal);
    return fmt::format(R"({},check="{}",device="{}",uuid="{}")", node, check.name,
                       check.device ? std::to_string(*check.device) : "",
                       device == report.devices.end() ? "" : LabelValue(device->uuid));
  };
  // Ranks on one node each write a file, and the collector refuses a series that appears twice.
  const auto rank = std::ranges::find(report.context.settings, "rank", &Facts::value_type::first);
  const std::string own = rank == report.context.settings.end()
                              ? ""
                              : fmt::format(R"(,rank="{}")", std::get<int64_t>(rank->second));

  std::string text;
  const auto add = [&](std::string_view name, const std::string& series, double value) {
    text += fmt::format("xla_dev_check_{}{{{}{}}} {}\n", name, series, own, value);
  };
  text += GaugeHeader("passed", "1 if the last check of the node passed.");
  add("passed", node, report.verdict() == Verdict::kPass ? 1 : 0);
  text += GaugeHeader("level", "The level of the last check.");
  add("level", node, report.level);
  text += GaugeHeader("timestamp_seconds", "When it ended.");
  add("timestamp_seconds", node, report.finished);
  text += GaugeHeader("status",
                      "0 pass, 1 skip, 2 warn, 3 fail. A check that does not apply is left out.");
  for (const CheckResult& check : report.checks) {
    if (check.applies) add("status", labels(check), static_cast<int>(check.status));
  }
  for (const auto& [name, member] :
       {std::pair{"value", &CheckResult::value}, {"expected", &CheckResult::expected}}) {
    text += GaugeHeader(name, "In the unit that the label names.");
    for (const CheckResult& check : report.checks) {
      const Measure measure = check.kind().measure;
      const bool is_time = measure == Measure::kTime;
      if (!(check.*member)) continue;
      add(name,
          fmt::format(R"({},unit="{}")", labels(check), is_time ? "seconds" : UnitName(measure)),
          *(check.*member) / (is_time ? 1e9 : 1));
    }
  }
  return text;
}

}  // namespace xla_dev
