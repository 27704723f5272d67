#include <glib.h>

#include <algorithm>

#include "reports/check/check_report.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

std::string ToAscii(const std::string& text) {
  const g_autofree char* valid = g_utf8_make_valid(Printable(text).c_str(), -1);
  const g_autofree char* ascii = g_str_to_ascii(valid, "C");
  return ascii;
}

// The checks that say what happened come before those that show its effects.
int Gravity(const CheckResult& check, bool strict) {
  const bool explains = check.name == "xid" || check.name == "kernel_log" || check.name == "sxid";
  if (check.status == CheckStatus::kFail) return explains ? 5 : 4;
  if (check.Fails(strict) && !check.Unsettled()) return 3;
  if (check.Unsettled()) return 2;
  return check.status == CheckStatus::kWarn && !check.waived ? 1 : 0;
}

}  // namespace

std::string DrainReason(const std::string& check, std::optional<double> value,
                        const std::string& device, const std::string& message) {
  const bool is_xid = value && (check == "xid" || check == "kernel_log");
  return ToAscii(fmt::format("{} {}{}", is_xid ? fmt::format("xid{:.0f}", *value) : check,
                             device.empty() ? "" : device + " ", message));
}

std::string RenderOneLine(const CheckReport& report) {
  const auto gravity = [&](const CheckResult& check) { return Gravity(check, report.strict); };
  const auto worst = std::ranges::max_element(report.checks, {}, gravity);
  const bool has_failure = worst != report.checks.end() && worst->status == CheckStatus::kFail;
  if (!report.context.complete && !has_failure)
    return ToAscii("incomplete: " + report.DescribeInterruption()) + "\n";

  const std::string sound = fmt::format("ok {}", FormatCount(report.devices.size(), "device"));
  if (worst == report.checks.end() || gravity(*worst) == 0) return sound + "\n";
  std::string line = DrainReason(worst->name, worst->value,
                                 worst->device ? report.Subject(*worst) : "", worst->message);
  if (report.verdict() == Verdict::kPass)
    return fmt::format("{}, with a warning: {}\n", sound, line);
  if (worst->Unsettled() && worst->status != CheckStatus::kFail) line = "unsettled " + line;
  const auto others = std::ranges::count_if(report.checks, [&](const CheckResult& check) {
    return &check != &*worst && check.status == worst->status && gravity(check) > 1;
  });
  if (others > 0) line += fmt::format(" (and {} more)", others);
  if (!worst->advice.next_step.empty()) line += ToAscii(". Next step: " + worst->advice.next_step);
  return line + "\n";
}

}  // namespace xla_dev::check
