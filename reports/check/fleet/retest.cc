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
  return check.kind == nullptr ? check.value == other : check.kind->Meets(check.value, other);
}

// A rank that ran beside `earlier` on the same host, with or without a launcher's id for the job.
bool IsSibling(const NodeReport& later, const NodeReport& earlier) {
  return later.rank != earlier.rank && later.started > 0 && later.started < earlier.time.second;
}

bool RetestsBadPaths(const NodeReport& retest, const NodeReport& earlier) {
  return std::ranges::all_of(earlier.paths, [&](const NetworkPath& path) {
    return !path.is_bad || !path.to_island.empty() || MendsPath(retest, path);
  });
}

}  // namespace

bool SameLaunch(const NodeReport& a, const NodeReport& b) {
  // A launcher's job numbers come round again, but not within a day on one node.
  constexpr int64_t kDay = 86'400;
  if (a.host != b.host || std::abs(a.time.first - b.time.first) >= kDay) return false;
  return (!a.job.empty() && a.job == b.job) || (IsSibling(a, b) && IsSibling(b, a));
}

bool MendsPath(const NodeReport& retest, const NetworkPath& bad) {
  return std::ranges::any_of(retest.paths, [&](const NetworkPath& path) {
    return std::minmax(path.from, path.to) == std::minmax(bad.from, bad.to) && !path.is_bad &&
           path.bytes_per_second > 0 && path.bytes_per_second >= bad.floor;
  });
}

bool Covers(const NodeReport& retest, const NodeReport& earlier) {
  return retest.complete && retest.platform == earlier.platform && retest.level >= earlier.level &&
         retest.burn_in_ns >= earlier.burn_in_ns && retest.memory_share >= earlier.memory_share &&
         HasSameCards(retest, earlier);
}

bool Clears(const ReportedResult& retest, const ReportedResult& fault) {
  const StoredCheck& now = *retest.check;
  const StoredCheck& then = *fault.check;
  if (now.fails || now.unsettled || SameLaunch(*retest.report, *fault.report)) return false;
  // The level and the cards are nothing to a path.
  if (then.Is(Check::kNetworkPath) && !fault.report->paths.empty())
    return RetestsBadPaths(*retest.report, *fault.report);
  if (!Covers(*retest.report, *fault.report)) return false;
  if (then.Is(Check::kXid) && fault.report->read_kernel_log && !retest.report->read_kernel_log)
    return false;
  if (!std::isnan(then.limit)) {
    const bool replaces_limit =
        now.has_own_limit || (then.has_own_limit && retest.report->has_limits);
    const bool has_newer_limit = then.Is(Check::kDeviceCount)
                                     ? retest.report->expects_devices
                                     : replaces_limit && now.status == CheckStatus::kPass;
    return has_newer_limit || IsAsGood(now, then.limit);
  }
  if (now.status == CheckStatus::kPass) return true;
  // What failed only under --strict may since have been waived.
  if (then.status != CheckStatus::kFail) return now.waived || !now.applies;
  return now.status == CheckStatus::kWarn && now.value != then.value && IsAsGood(now, then.value);
}

std::string DescribeRetest(const NetworkPath& bad) {
  return fmt::format(
      "a check with --network in which {} and {} reach {}, as when they are its only ranks",
      bad.from, bad.to, FormatByteRate(bad.floor));
}

std::string DescribeRetest(const ReportedResult& fault) {
  const NodeReport& report = *fault.report;
  const StoredCheck& check = *fault.check;
  const auto path = std::ranges::find(report.paths, true, &NetworkPath::is_bad);
  if (check.Is(Check::kNetworkPath) && path != report.paths.end()) return DescribeRetest(*path);
  std::string flags =
      "--platform " + report.platform +
      (report.level == kPassiveLevel ? " --passive" : fmt::format(" --level {}", report.level));
  if (check.Is(Check::kNetwork) || check.Is(Check::kNetworkPath)) flags += " --network";
  if (report.burn_in_ns > 0)
    flags += " --duration " + SpellDuration(std::llround(std::min(report.burn_in_ns, 1e18)));
  if (report.memory_share > 0)
    flags += fmt::format(" --memory-share {:g}%", 100 * report.memory_share);
  if (check.Is(Check::kNetwork) && !std::isnan(check.limit)) {
    flags += ", at " + FormatByteRate(check.limit) + " or more";
  } else if (!std::isnan(check.limit)) {
    flags += check.Is(Check::kDeviceCount) ? " and --expect-devices" : " and --limits";
  }
  if (check.Is(Check::kXid) && report.read_kernel_log)
    flags += ", and the right to read the kernel's log";
  return fmt::format("a retest of the same devices that passes this check, with {}", flags);
}

}  // namespace xla_dev::check
