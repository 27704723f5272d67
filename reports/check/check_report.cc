#include "reports/check/check_report.h"

#include <glib.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <re2/re2.h>

#include "xla_dev/base/status.h"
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
  RE2::GlobalReplace(&plain, R"((\w)\[(\d))", R"(\1 \2)");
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

bool CheckKind::Meets(double value, double expected) const {
  if (bound == Bound::kNone) return value == expected;
  return bound == Bound::kFloor ? value >= expected : value <= expected;
}

bool NeedsOtherDevices(Check check) {
  using enum Check;
  return check == kPeer || check == kUploadTogether || check == kDownloadTogether ||
         check == kDuplexTogether;
}

bool NamesCause(Check check) {
  return check == Check::kXid || check == Check::kKernelLog || check == Check::kSxid ||
         check == Check::kProgramResults;
}

const CheckKind* FindCheckKind(std::string_view name) {
  const auto* const found = std::ranges::find(kCheckKinds, name, &CheckKind::name);
  return found == kCheckKinds.end() ? nullptr : found;
}

absl::StatusOr<Check> ParseCheck(const std::string& name) {
  if (const CheckKind* const kind = FindCheckKind(name)) return kind->id;
  return InvalidArgument("this xla-dev does not know the check {}; use a later one", Quote(name));
}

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
