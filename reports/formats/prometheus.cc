#include "reports/formats/prometheus.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "system/text_file.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

std::string LabelValue(const std::string& text) {
  return absl::StrReplaceAll(RepairUtf8(Printable(text)), {{"\\", "\\\\"}, {"\"", "\\\""}});
}

std::string GaugeHeader(std::string_view name, std::string_view help) {
  return fmt::format("# HELP xla_dev_{0} {1}\n# TYPE xla_dev_{0} gauge\n", name, help);
}

std::pair<std::string_view, double> InBaseUnit(Quantity quantity, double value) {
  if (quantity == Quantity::kTime) return {"seconds", value / 1e9};
  return {UnitName(quantity), value};
}

std::string RenderGauges(const RunContext& context, const std::string& run, bool passed,
                         std::span<const Reading> readings) {
  const std::string& kind = context.kind;
  const std::string node =
      fmt::format(R"(node="{}",platform="{}",run="{}")", LabelValue(context.host_name),
                  LabelValue(context.platform), LabelValue(run));
  std::string text;
  const auto add = [&](const char* name, const std::string& labels, double value) {
    text += fmt::format("xla_dev_{}_{}{{{}{}}} {}\n", kind, name, node, labels, value);
  };
  text += GaugeHeader(kind + "_passed", "1 if the last run was complete and found nothing wrong.");
  add("passed", "", passed ? 1 : 0);
  if (const std::optional<double> seconds = context.Seconds()) {
    text += GaugeHeader(kind + "_timestamp_seconds", "The date of the last run.");
    add("timestamp_seconds", "", *seconds);
  }
  text += GaugeHeader(kind + "_value", "In the unit that the label names.");
  for (const Reading& reading : readings) {
    const auto [unit, value] = InBaseUnit(reading.quantity, reading.value);
    add("value", fmt::format(R"(,name="{}",unit="{}")", LabelValue(reading.name), unit), value);
  }
  return text;
}

}  // namespace xla_dev
