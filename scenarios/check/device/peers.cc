#include <algorithm>
#include <functional>

#include "reports/stats/statistics.h"
#include "scenarios/check/device/pcie_link.h"
#include "scenarios/check/judges.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

bool Involves(const PeerCopy& copy, int device) { return copy.from == device || copy.to == device; }

// If one device alone is in every copy that failed, it is that device's fault.
std::optional<int> CommonCulprit(const std::vector<PeerCopy>& failed) {
  std::vector<int> common = {failed.front().from, failed.front().to};
  std::erase_if(common, [&](int device) {
    return !std::ranges::all_of(failed,
                                [&](const PeerCopy& copy) { return Involves(copy, device); });
  });
  return common.size() == 1 ? std::optional(common[0]) : std::nullopt;
}

// Sound boards carry about 80% of their links' rate.
constexpr double kNvLinkShare = 0.65;

bool IsSlowForNvLink(const PeerCopy& copy) {
  return copy.error.empty() && copy.bytes_per_second < kNvLinkShare * copy.nvlink_bytes_per_second;
}

// The copy that a device is judged by: a slow one over NVLink, or else its slowest.
const PeerCopy* WeakestCopy(const std::vector<PeerCopy>& copies, int self) {
  std::vector<PeerCopy> slow = copies;
  std::erase_if(slow, std::not_fn(IsSlowForNvLink));
  const int culprit = slow.empty() ? self : CommonCulprit(slow).value_or(self);
  const auto rank = [](const PeerCopy& copy) {
    return std::pair(!IsSlowForNvLink(copy), copy.bytes_per_second);
  };
  const PeerCopy* weakest = nullptr;
  for (const PeerCopy& copy : copies) {
    const bool counts =
        IsSlowForNvLink(copy) ? Involves(copy, self) && culprit == self : copy.from == self;
    if (counts && copy.error.empty() && (weakest == nullptr || rank(copy) < rank(*weakest)))
      weakest = &copy;
  }
  return weakest;
}

Expectation ExpectedPeerRate(const DeviceResults& results, const PeerCopy& copy) {
  if (copy.nvlink_bytes_per_second > 0) {
    return {kNvLinkShare * copy.nvlink_bytes_per_second,
            fmt::format("{} of the {} of NVLink between the two", FormatPercent(kNvLinkShare),
                        FormatByteRate(copy.nvlink_bytes_per_second)),
            CheckStatus::kFail,
            {"a slow NVLink or switch, or copies that do not use them",
             "see nvlink, nvidia-smi topo -p2p n and the fabric manager's log"}};
  }
  // Copies across sockets or through the host are slow by design, so little can be asked.
  const std::optional<PcieLink> link = IntendedLink(results);
  return {link ? std::optional(0.1 * link->BytesPerSecond()) : std::nullopt,
          link ? "10% of " + link->Name() : "the link is unknown",
          CheckStatus::kWarn,
          {"the path between the two is slow", "see nvidia-smi topo -m"}};
}

}  // namespace

void JudgeSiblings(std::vector<DeviceResults>& all_results) {
  for (DeviceResults& results : all_results) {
    const auto is_sibling = [&](const DeviceResults& other) {
      const std::optional<PcieLink> ours = IntendedLink(results);
      const std::optional<PcieLink> theirs = IntendedLink(other);
      // A narrow slot does not lower the expected rate, unless the limits give that width.
      const bool by_design =
          ours && theirs && ours->Name() != theirs->Name() &&
          (results.limits.Find("link_width") || results.limits.Find("link_generation"));
      return &other != &results && other.device.name == results.device.name && !by_design;
    };
    std::optional<std::pair<double, std::string>> worst;
    for (const char* figure : {"memory_bandwidth", "upload_bandwidth", "download_bandwidth",
                               "burn_in", "bf16_rate", "tf32_rate", "fp8_rate"}) {
      const auto value = [&](const DeviceResults& of) {
        return of.checks.contains(figure) ? of.checks.at(figure).value : std::nullopt;
      };
      std::vector<double> others;
      for (const DeviceResults& other : all_results) {
        if (is_sibling(other) && value(other)) others.push_back(*value(other));
      }
      if (others.empty() || !value(results)) continue;
      const double share = *value(results) / Median(others);
      if (!worst || share < worst->first) worst = {share, figure};
    }
    if (worst) {
      results.Judge("siblings", worst->first,
                    fmt::format("its weakest figure, {}, is {} of its siblings' median",
                                worst->second, FormatPercent(worst->first)),
                    {0.85,
                     "like cards agree within a few percent",
                     CheckStatus::kFail,
                     {"this card or its slot is slower than the rest",
                      "swap it with a sibling, and see whether that follows the card"}});
    } else if (std::ranges::none_of(all_results, is_sibling)) {
      results.NotApplicable("siblings", "no like device was checked with it");
    }
  }
}

void JudgePeers(std::vector<DeviceResults>& all_results, const std::vector<PeerCopy>& copies,
                int installed) {
  std::vector<PeerCopy> failed = copies;
  std::erase_if(failed, [](const PeerCopy& copy) { return copy.error.empty(); });
  const std::optional<int> culprit = failed.empty() ? std::nullopt : CommonCulprit(failed);
  for (DeviceResults& results : all_results) {
    const int self = results.device.ordinal;
    const auto fault =
        std::ranges::find_if(failed, [&](const PeerCopy& copy) { return Involves(copy, self); });
    const PeerCopy* const slowest = WeakestCopy(copies, self);
    if (fault != failed.end() && culprit.value_or(self) == self) {
      results.Add({"peer",
                   CheckStatus::kFail,
                   fmt::format("from device {} to {}: {}", fault->from, fault->to, fault->error),
                   {"a faulty NVLink or switch, or the IOMMU or ACS in the way of peer copies",
                    "see nvlink, and try with ACS off and the IOMMU in pass-through"}});
    } else if (slowest != nullptr) {
      results.Judge(
          "peer", slowest->bytes_per_second,
          fmt::format(
              "its copies with peers arrive whole, the weakest at {} from device {} to {}{}",
              FormatByteRate(slowest->bytes_per_second), slowest->from, slowest->to,
              slowest->direct ? "" : " through the host"),
          ExpectedPeerRate(results, *slowest));
    } else if (installed <= 1) {
      results.NotApplicable("peer", "it is the only device");
    } else if (results.stopped_by.empty()) {
      results.Skip("peer", all_results.size() > 1
                               ? "no copy to a peer could be made"
                               : "this process has no other of the node's devices");
    }
  }
}

}  // namespace xla_dev::check
