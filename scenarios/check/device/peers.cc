#include "scenarios/check/device/peers.h"

#include <algorithm>
#include <functional>

#include "reports/stats/statistics.h"
#include "scenarios/check/device/large_copies.h"
#include "scenarios/check/device/pcie.h"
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

// What the NVLinks from one device towards another can carry.
double NvLinkRate(Prober& prober, const StreamExecutor& from, const StreamExecutor& to) {
  auto& monitors = prober.Kept<std::map<int, absl::StatusOr<std::unique_ptr<HealthMonitor>>>>();
  const auto [monitor, is_new] = monitors.try_emplace(from.description().ordinal);
  if (is_new) monitor->second = prober.platform().OpenMonitor(monitor->first);
  if (!monitor->second.ok()) return 0;
  return (*monitor->second)->NvLinkRateTo(to.description().pci_address).value_or(0);
}

}  // namespace

absl::StatusOr<PeerCopy> PeerProbe::Run(StreamExecutor& executor, Prober& prober) const {
  XLA_DEV_ASSIGN_OR_RETURN(StreamExecutor* const other, prober.platform().ExecutorForDevice(peer));
  XLA_DEV_ASSIGN_OR_RETURN(const bool direct, executor.EnablePeerAccess(*other));
  XLA_DEV_ASSIGN_OR_RETURN(const auto copy,
                           CreateLargeCopy(executor, VerifiedCopy::Route::kToPeer, other));
  XLA_DEV_ASSIGN_OR_RETURN(const CopyRates rates,
                           TimeLargeCopies({copy.get()}, 0, prober.heartbeat()));
  return PeerCopy{
      prober.ordinal, peer, direct, rates.together,
      std::min(NvLinkRate(prober, executor, *other), NvLinkRate(prober, *other, executor))};
}

void JudgeSiblings(std::vector<DeviceResults>& all_results) {
  for (DeviceResults& results : all_results) {
    const auto is_sibling = [&](const DeviceResults& other) {
      const std::optional<PcieLink> ours = IntendedLink(results);
      const std::optional<PcieLink> theirs = IntendedLink(other);
      // A narrow slot does not lower the expected rate, unless the limits give that width.
      const bool by_design =
          ours && theirs && ours->Name() != theirs->Name() &&
          (results.limits.Find(Check::kLinkWidth) || results.limits.Find(Check::kLinkGeneration));
      return &other != &results && other.device.name == results.device.name && !by_design;
    };
    std::optional<std::pair<double, Check>> worst;
    for (const Check figure :
         {Check::kMemoryBandwidth, Check::kUploadBandwidth, Check::kDownloadBandwidth,
          Check::kBurnIn, Check::kBf16Rate, Check::kTf32Rate, Check::kFp8Rate}) {
      std::vector<double> others;
      for (const DeviceResults& other : all_results) {
        if (is_sibling(other) && other.Figure(figure)) others.push_back(*other.Figure(figure));
      }
      if (others.empty() || !results.Figure(figure)) continue;
      const double share = *results.Figure(figure) / Median(others);
      if (!worst || share < worst->first) worst = {share, figure};
    }
    if (worst) {
      results.Judge(Check::kSiblings, worst->first,
                    fmt::format("its weakest figure, {}, is {} of its siblings' median",
                                NameOf(worst->second), FormatPercent(worst->first)),
                    {0.85,
                     "like cards agree within a few percent",
                     CheckStatus::kFail,
                     {"this card or its slot is slower than the rest",
                      "swap it with another card of the node, and see whether the slowness follows "
                      "the card"}});
    } else if (std::ranges::none_of(all_results, is_sibling)) {
      results.NotApplicable(Check::kSiblings, "no like device was checked with it");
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
      results.Add({Check::kPeer,
                   CheckStatus::kFail,
                   fmt::format("from device {} to {}: {}", fault->from, fault->to, fault->error),
                   {"a faulty NVLink or switch, or the IOMMU or ACS in the way of peer copies",
                    "see nvlink, and try with ACS off and the IOMMU in pass-through"}});
    } else if (slowest != nullptr) {
      results.Judge(
          Check::kPeer, slowest->bytes_per_second,
          fmt::format(
              "its copies with peers arrive whole, the weakest at {} from device {} to {}{}",
              FormatByteRate(slowest->bytes_per_second), slowest->from, slowest->to,
              slowest->direct ? "" : " through the host"),
          ExpectedPeerRate(results, *slowest));
    } else if (installed <= 1) {
      results.NotApplicable(Check::kPeer, "it is the only device");
    } else if (!results.stopped_by) {
      results.Skip(Check::kPeer, all_results.size() > 1
                                     ? "no copy to a peer could be made"
                                     : "this process has no other of the node's devices");
    }
  }
}

}  // namespace xla_dev::check
