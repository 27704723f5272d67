#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "reports/check/fleet/fleet.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

bool HasSameCards(const NodeReport& retest, const NodeReport& earlier) {
  if (retest.whole_node) return true;
  if (retest.host != earlier.host) return retest.cards.size() >= earlier.cards.size();
  return std::ranges::all_of(earlier.cards, [&](const StoredCard& old) {
    return std::ranges::any_of(retest.cards, [&](const StoredCard& card) {
      return card.uuid == old.uuid || card.pci_address == old.pci_address;
    });
  });
}

// Never true of a value that is not known.
bool IsAsGood(const StoredCheck& check, double other) {
  const CheckKind* const kind = FindCheckKind(check.name);
  if (kind == nullptr || kind->bound == CheckKind::Bound::kNone) return check.value == other;
  return kind->bound == CheckKind::Bound::kFloor ? check.value >= other : check.value <= other;
}

}  // namespace

bool SameLaunch(const NodeReport& a, const NodeReport& b) {
  // A launcher's job numbers come round again, but not within a day on one node.
  constexpr int64_t kDay = 86'400;
  return !a.job.empty() && a.job == b.job && a.host == b.host &&
         std::abs(a.time.first - b.time.first) < kDay;
}

bool Covers(const NodeReport& retest, const NodeReport& earlier) {
  return retest.complete && retest.platform == earlier.platform && retest.level >= earlier.level &&
         retest.burn_in_ns >= earlier.burn_in_ns && retest.memory_share >= earlier.memory_share &&
         HasSameCards(retest, earlier);
}

bool Clears(const Standing& retest, const Standing& fault) {
  const StoredCheck& now = *retest.check;
  const StoredCheck& then = *fault.check;
  if (now.fails || now.unsettled || SameLaunch(*retest.report, *fault.report) ||
      !Covers(*retest.report, *fault.report))
    return false;
  if (then.name == "xid" && fault.report->read_kernel_log && !retest.report->read_kernel_log)
    return false;
  if (!std::isnan(then.limit)) {
    const bool has_newer_limit = then.name == "device_count"
                                     ? retest.report->expects_devices
                                     : (retest.report->has_limits || !std::isnan(now.limit)) &&
                                           now.status == CheckStatus::kPass;
    return has_newer_limit || IsAsGood(now, then.limit);
  }
  if (now.status == CheckStatus::kPass) return true;
  // What failed only under --strict may since have been waived.
  if (then.status != CheckStatus::kFail) return now.waived || !now.applies;
  return now.status == CheckStatus::kWarn && now.value != then.value && IsAsGood(now, then.value);
}

std::string DescribeRetest(const Standing& fault) {
  const NodeReport& report = *fault.report;
  std::string flags =
      "--platform " + report.platform +
      (report.level == kPassiveLevel ? " --passive" : fmt::format(" --level {}", report.level));
  if (fault.check->name.starts_with("network")) flags += " --network";
  if (report.burn_in_ns > 0)
    flags += " --duration " + SpellDuration(std::llround(std::min(report.burn_in_ns, 1e18)));
  if (report.memory_share > 0)
    flags += fmt::format(" --memory-share {:g}%", 100 * report.memory_share);
  if (!std::isnan(fault.check->limit))
    flags += fault.check->name == "device_count" ? " and --expect-devices" : " and --limits";
  if (fault.check->name == "xid" && report.read_kernel_log)
    flags += ", and the right to read the kernel's log";
  return fmt::format("a retest of the same devices that passes this check, with {}", flags);
}

}  // namespace xla_dev::check
