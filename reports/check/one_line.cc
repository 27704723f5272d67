#include <glib.h>

#include <algorithm>

#include <re2/re2.h>

#include "reports/check/check_report.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// Schedulers pass a reason through shells, and NHC even through eval. So only characters that no
// shell gives a meaning are left, with commas for brackets and a dash for a semicolon.
std::string PlainText(const std::string& text) {
  const g_autofree char* valid = g_utf8_make_valid(Printable(text).c_str(), -1);
  const g_autofree char* ascii = g_str_to_ascii(valid, "C");
  std::string plain = ascii;
  RE2::GlobalReplace(&plain, R"( ?\()", ", ");
  RE2::GlobalReplace(&plain, R"(\)?;)", " -");
  RE2::GlobalReplace(&plain, R"(\))", ",");
  RE2::GlobalReplace(&plain, R"([^\w .,:/=+%@-])", "");
  RE2::GlobalReplace(&plain, R"(,+([,.:]|$))", R"(\1)");
  return plain;
}

int Gravity(const CheckResult& check, bool strict) {
  if (check.status == CheckStatus::kFail) return NamesCause(check.id) ? 5 : 4;
  if (check.Fails(strict) && !check.Unsettled()) return 3;
  if (check.Unsettled()) return 2;
  return check.status == CheckStatus::kWarn && !check.waived ? 1 : 0;
}

std::string DescribeGravest(const CheckReport& report) {
  const auto gravity = [&](const CheckResult& check) {
    return std::pair(Gravity(check, report.strict), !check.excused);
  };
  const auto worst = std::ranges::max_element(report.checks, {}, gravity);
  const bool has_failure = worst != report.checks.end() && worst->status == CheckStatus::kFail;
  if (!report.context.complete && !has_failure)
    return "incomplete: " + report.DescribeInterruption();

  std::string sound = fmt::format("ok {}", FormatCount(report.devices.size(), "device"));
  if (worst == report.checks.end() || gravity(*worst).first == 0) return sound;
  std::string line = DrainReason(worst->name(), worst->value,
                                 worst->device ? report.Subject(*worst) : "", worst->message);
  if (report.verdict() == Verdict::kPass) return fmt::format("{}, with a warning: {}", sound, line);
  if (worst->Unsettled() && worst->status != CheckStatus::kFail) line = "unsettled " + line;
  const auto others = std::ranges::count_if(report.checks, [&](const CheckResult& check) {
    return &check != &*worst && check.status == worst->status && gravity(check).first > 1;
  });
  if (others > 0) line += fmt::format(", and {} more", others);
  if (!worst->advice.next_step.empty()) line += ". Next step: " + worst->advice.next_step;
  return line;
}

}  // namespace

std::string DrainReason(const std::string& check, std::optional<double> value,
                        const std::string& device, const std::string& message) {
  const bool is_xid = value && (check == NameOf(Check::kXid) || check == NameOf(Check::kKernelLog));
  return PlainText(fmt::format("{} {}{}", is_xid ? fmt::format("xid{:.0f}", *value) : check,
                               device.empty() ? "" : device + " ", message));
}

std::string RenderOneLine(const CheckReport& report) {
  return PlainText(DescribeGravest(report)) + "\n";
}

}  // namespace xla_dev::check
