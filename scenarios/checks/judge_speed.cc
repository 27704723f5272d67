#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/text.h"
#include "base/units.h"
#include "reports/statistics.h"
#include "scenarios/checks/judges.h"

namespace xla_dev {
namespace {

// Sound links carry 78% to 87% of their raw rate, and one of half the speed at most 44%.
constexpr double kLinkShare = 0.65;
// Sound devices copy at 75% of their memory's peak, or better.
constexpr double kMemoryShare = 0.6;

struct PcieLink {
  // One way, after encoding.
  double BytesPerSecond() const {
    constexpr auto kPerLane =
        std::to_array({0.25e9, 0.5e9, 0.985e9, 1.969e9, 3.938e9, 7.563e9, 15.125e9});
    return kPerLane.at(std::clamp<size_t>(generation, 1, kPerLane.size()) - 1) * width;
  }
  std::string Name() const { return fmt::format("PCIe Gen{} x{}", generation, width); }

  int generation;
  int width;
};

// The link that the device is meant to have.
std::optional<PcieLink> IntendedLink(const Dossier& dossier) {
  const PcieLink link{
      static_cast<int>(dossier.limits.Find("link_generation")
                           .value_or(dossier.log(Gauge::kBestLinkGeneration).most)),
      static_cast<int>(
          dossier.limits.Find("link_width").value_or(dossier.log(Gauge::kBestLinkWidth).most))};
  return link.generation > 0 && link.width > 0 ? std::optional(link) : std::nullopt;
}

// The floors of Azure's health checks, github.com/Azure/azurehpc-health-checks.
std::optional<double> PublishedFloor(const DeviceDescription& device, const PcieLink& link) {
  const auto is = [&](const char* model, int generation) {
    return device.name.find(model) != std::string::npos && link.generation == generation &&
           link.width == 16;
  };
  if (is("NVIDIA H100", 5)) return 48e9;
  if (is("A100-", 4) || is("NVIDIA A100", 4)) return 21e9;
  return std::nullopt;
}

void JudgeLinkRate(Dossier& dossier, const std::string& direction, bool together) {
  const std::string name = direction + (together ? "_together" : "_bandwidth");
  const std::optional<double> rate = dossier.Figure(name);
  if (!rate) return;
  std::string message =
      fmt::format("{} bandwidth {}is {}", direction, together ? "with all devices at once " : "",
                  FormatByteRate(*rate));
  if (const std::optional<double> up = dossier.Figure(name, "up")) {
    message += fmt::format(" ({} up and {} down)", FormatByteRate(*up),
                           FormatByteRate(*dossier.Figure(name, "down")));
  }
  Expectation expectation{
      .source = "the link is unknown, so nothing says what it should be",
      .advice = {
          "the PCIe link is slow: it trained low, or the IOMMU, a switch or far memory is in its "
          "way",
          "see link_width, link_generation and numa, then reseat the card or try another slot"}};
  if (const std::optional<PcieLink> link = IntendedLink(dossier)) {
    // With one copy engine the directions take turns. Four devices may share one switch's link.
    const double share = kLinkShare *
                         (direction == "duplex" && dossier.device.copy_engines > 1 ? 1.3 : 1) *
                         (together ? 0.3 : 1);
    expectation.value = share * link->BytesPerSecond();
    expectation.source = fmt::format("{} of {}", FormatPercent(share), link->Name());
    const std::optional<double> published = PublishedFloor(dossier.device, *link);
    if (published && !together && direction != "duplex" && *rate >= *expectation.value) {
      expectation = {published, "Azure's health checks", CheckStatus::kWarn, expectation.advice};
    }
  }
  if (together) {
    expectation.otherwise = CheckStatus::kWarn;
    expectation.advice = {"the devices share a switch, or the host's memory cannot feed them all",
                          "see nvidia-smi topo -m, and that every memory channel is filled"};
  }
  dossier.Judge(name, *rate, message, expectation);
}

// The host's speeds are there to be compared across a fleet.
void ExcuseIfHost(const Dossier& dossier, CheckResult& result) {
  if (dossier.device.runs_on_host && !result.expected) result.applies = false;
}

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

}  // namespace

void JudgeSpeeds(Dossier& dossier, double memory_share) {
  const DeviceDescription& device = dossier.device;
  if (const std::optional<double> tested = dossier.Figure("memory_pattern")) {
    const auto whole =
        static_cast<double>(device.runs_on_host ? device.free_memory : device.total_memory);
    dossier.Judge(
        "memory_pattern", *tested,
        fmt::format("{} held a pattern and its inverse, {} of the {} memory",
                    FormatBytes(static_cast<int64_t>(*tested)), FormatPercent(*tested / whole),
                    device.runs_on_host ? "available" : "device's"),
        {0.75 * memory_share * whole,
         "three quarters of the share to be tested",
         CheckStatus::kWarn,
         {"other work holds the rest, which went untested", "drain the node, and check again"}});
  }
  if (const std::optional<double> rate = dossier.Figure("memory_bandwidth")) {
    Expectation expectation{.source = "the memory's peak is unknown",
                            .advice = {"slow memory: a low clock, throttling, or a failing channel",
                                       "see throttle, then " + std::string(kReturnIt)}};
    if (const auto peak = static_cast<double>(device.peak_memory_bandwidth); peak > 0) {
      expectation.value = kMemoryShare * peak / 2;
      expectation.source = fmt::format("{} of a peak of {}, halved as a copy reads and writes",
                                       FormatPercent(kMemoryShare), FormatByteRate(peak));
    }
    ExcuseIfHost(dossier,
                 dossier.Judge("memory_bandwidth", *rate,
                               "a copy on the device moves " + FormatByteRate(*rate), expectation));
  }
  if (const std::optional<double> latency = dossier.Figure("launch_latency")) {
    Expectation expectation{
        20.0 * kMicrosecond,
        "3.5 times SuperBench's figure for an A100",
        CheckStatus::kWarn,
        {"a slow or busy CPU, or a virtualised GPU", "check the CPU's governor and load"}};
    if (device.runs_on_host)
      expectation = {.source = "no figure is expected of a CPU", .advice = expectation.advice};
    ExcuseIfHost(dossier, dossier.Judge("launch_latency", *latency,
                                        "a launch takes " + FormatDuration(*latency), expectation));
  }
  for (const char* direction : {"upload", "download", "duplex"}) {
    for (const bool together : {false, true}) JudgeLinkRate(dossier, direction, together);
  }
}

void JudgeNuma(Dossier& dossier, int numa_nodes) {
  const DeviceDescription& device = dossier.device;
  const std::optional<double> memory = dossier.Figure("upload_bandwidth", "numa_node");
  if (numa_nodes == 1) {
    dossier.NotApplicable("numa", "the host has one NUMA node");
  } else if (device.numa_node < 0) {
    dossier.Skip("numa", "the firmware does not say which NUMA node the device is on");
  } else if (memory ? *memory != device.numa_node : !device.pins_near_device) {
    dossier.Add({"numa",
                 CheckStatus::kWarn,
                 fmt::format("the device is on NUMA node {}, and its pinned memory is not",
                             device.numa_node),
                 {"this process is bound to far CPUs, or the near node has no free memory",
                  "run it unbound, as with mpirun --bind-to none, and see numactl -H"}});
  } else if (memory) {
    dossier.Pass("numa", fmt::format("the device and its pinned memory are on NUMA node {}",
                                     device.numa_node));
  } else {
    dossier.Skip("numa", "the kernel does not say where pinned memory lies");
  }
}

void JudgeSiblings(std::vector<Dossier>& dossiers) {
  for (Dossier& dossier : dossiers) {
    const auto is_sibling = [&](const Dossier& other) {
      const std::optional<PcieLink> ours = IntendedLink(dossier);
      const std::optional<PcieLink> theirs = IntendedLink(other);
      // A slot that is narrow makes no excuse, unless the limits say that it is meant to be.
      const bool by_design =
          ours && theirs && ours->Name() != theirs->Name() &&
          (dossier.limits.Find("link_width") || dossier.limits.Find("link_generation"));
      return &other != &dossier && other.device.name == dossier.device.name && !by_design;
    };
    std::optional<std::pair<double, std::string>> worst;
    for (const std::string figure :
         {"memory_bandwidth", "upload_bandwidth", "download_bandwidth", "burn_in"}) {
      std::vector<double> others;
      for (const Dossier& other : dossiers) {
        if (is_sibling(other) && other.Figure(figure)) others.push_back(*other.Figure(figure));
      }
      if (others.empty() || !dossier.Figure(figure)) continue;
      const double share = *dossier.Figure(figure) / Median(others);
      if (!worst || share < worst->first) worst = {share, figure};
    }
    if (worst) {
      dossier.Judge("siblings", worst->first,
                    fmt::format("its weakest figure, {}, is {} of its siblings' median",
                                worst->second, FormatPercent(worst->first)),
                    {0.85,
                     "like cards agree within a few percent",
                     CheckStatus::kFail,
                     {"this card or its slot is slower than the rest",
                      "swap it with a sibling, and see whether that follows the card"}});
    } else if (std::ranges::none_of(dossiers, is_sibling)) {
      dossier.NotApplicable("siblings", "no like device was checked with it");
    }
  }
}

void JudgePeers(std::vector<Dossier>& dossiers, const std::vector<PeerCopy>& copies,
                int installed) {
  std::vector<PeerCopy> failed = copies;
  std::erase_if(failed, [](const PeerCopy& copy) { return copy.error.empty(); });
  const std::optional<int> culprit = failed.empty() ? std::nullopt : CommonCulprit(failed);
  for (Dossier& dossier : dossiers) {
    const int self = dossier.device.ordinal;
    const auto fault =
        std::ranges::find_if(failed, [&](const PeerCopy& copy) { return Involves(copy, self); });
    const PeerCopy* slowest = nullptr;
    for (const PeerCopy& copy : copies) {
      if (copy.from == self && copy.error.empty() &&
          (slowest == nullptr || copy.bytes_per_second < slowest->bytes_per_second))
        slowest = &copy;
    }
    if (fault != failed.end() && culprit.value_or(self) == self) {
      dossier.Add({"peer",
                   CheckStatus::kFail,
                   fmt::format("from device {} to {}: {}", fault->from, fault->to, fault->error),
                   {"a faulty NVLink or switch, or the IOMMU or ACS in the way of peer copies",
                    "see nvlink, and try with ACS off and the IOMMU in pass-through"}});
    } else if (slowest != nullptr) {
      // Copies across sockets or through the host are slow by design, so little can be asked.
      Expectation expectation{
          .source = "the link is unknown",
          .otherwise = CheckStatus::kWarn,
          .advice = {"the path between the two is slow", "see nvidia-smi topo -m"}};
      if (const std::optional<PcieLink> link = IntendedLink(dossier)) {
        expectation.value = 0.1 * link->BytesPerSecond();
        expectation.source = "10% of " + link->Name();
      }
      dossier.Judge(
          "peer", slowest->bytes_per_second,
          fmt::format("its copies to peers arrive whole, the slowest at {} to device {}{}",
                      FormatByteRate(slowest->bytes_per_second), slowest->to,
                      slowest->direct ? "" : " through the host"),
          expectation);
    } else if (installed <= 1) {
      dossier.NotApplicable("peer", "it is the only device");
    } else if (dossier.stopped_by.empty()) {
      dossier.Skip("peer", dossiers.size() > 1 ? "no copy to a peer could be made"
                                               : "this process has no other of the node's devices");
    }
  }
}

}  // namespace xla_dev
