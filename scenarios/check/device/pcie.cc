#include "scenarios/check/device/pcie.h"

#include <numa.h>
#include <numaif.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "scenarios/check/device/card_models.h"
#include "scenarios/check/device/large_copies.h"
#include "system/running_clock.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// Sound links carry 78% to 87% of their raw rate, and one of half the speed at most 44%.
constexpr double kLinkShare = 0.65;

// A sound GH200 uploads at 77% of its links' rate, and downloads at 66%.
constexpr double kC2cShare = 0.5;

// What one device alone should reach one way.
Expectation ExpectedLinkRate(const DeviceResults& results, double scale) {
  if (results.Knows(Gauge::kC2cLinks)) {
    const double rate = results.log(Gauge::kC2cBytesPerSecond).most;
    return {rate > 0 ? std::optional(kC2cShare * scale * rate) : std::nullopt,
            rate > 0 ? fmt::format("{} of the C2C links' {}", FormatPercent(kC2cShare * scale),
                                   FormatByteRate(rate))
                     : "the C2C links' rate is unknown",
            CheckStatus::kFail,
            {"the C2C link is slow, or the memory is far from the device",
             "see c2c and numa, then " + std::string(kReturnIt)}};
  }
  Expectation expectation{
      .source = "the link is unknown, so there is no expected value",
      .advice = {
          "the PCIe link is slow: it trained low, or the IOMMU, a switch or far memory is in its "
          "way",
          "see link_width, link_generation and numa, then reseat the card or try another slot"}};
  const std::optional<PcieLink> own = IntendedLink(results);
  if (!own) return expectation;
  const std::optional<PcieLink>& above = results.narrowest_above;
  const bool is_held_up = above && above->BytesPerSecond() < own->BytesPerSecond();
  const PcieLink link = is_held_up ? *above : *own;
  expectation.value = kLinkShare * scale * link.BytesPerSecond();
  expectation.source = fmt::format("{} of {}{}", FormatPercent(kLinkShare * scale), link.Name(),
                                   is_held_up ? ", the narrowest link on the way to the CPU" : "");
  return expectation;
}

// The copies are kept, and made ready for next time, so that devices which are asked together
// start together.
struct LinkCopies {
  std::unique_ptr<VerifiedCopy> upload;
  std::unique_ptr<VerifiedCopy> download;
};

// A GPU's own memory can be a node too, without a CPU.
size_t NodesWithCpus() {
  std::set<int> nodes;
  for (int cpu = 0; cpu < numa_num_configured_cpus(); ++cpu) nodes.insert(numa_node_of_cpu(cpu));
  return nodes.size() - nodes.count(-1);
}

constexpr const char* kReseatTheCard =
    "reseat the card and its riser, and check the slot's settings in the firmware; if it is by "
    "design, say so in --limits";
constexpr const char* kUsesC2c = "copies go over C2C, and not PCIe";

}  // namespace

ProbeWords LinkProbe::words() const {
  constexpr std::array kAlone = {Check::kUploadBandwidth, Check::kDownloadBandwidth,
                                 Check::kDuplexBandwidth};
  constexpr std::array kTogether = {Check::kUploadTogether, Check::kDownloadTogether,
                                    Check::kDuplexTogether};
  return {(together ? kTogether : kAlone).at(static_cast<size_t>(direction)), "large copies",
          LinkCorrupts()};
}

absl::StatusOr<LinkProbe::Reply> LinkProbe::Run(StreamExecutor& executor, Prober& prober) const {
  const Nanos until = together ? RunningTime() + 400 * kMillisecond : 0;
  auto& kept = prober.Kept<LinkCopies>();
  if (!kept.upload) {
    XLA_DEV_ASSIGN_OR_RETURN(kept.upload, CreateLargeCopy(executor, VerifiedCopy::Route::kUpload));
    XLA_DEV_ASSIGN_OR_RETURN(kept.download,
                             CreateLargeCopy(executor, VerifiedCopy::Route::kDownload));
  }
  std::vector<VerifiedCopy*> copies;
  if (direction != Direction::kDownload) copies.push_back(kept.upload.get());
  if (direction != Direction::kUpload) copies.push_back(kept.download.get());
  XLA_DEV_ASSIGN_OR_RETURN(const CopyRates rates,
                           TimeLargeCopies(copies, until, prober.heartbeat()));
  for (VerifiedCopy* copy : copies) XLA_DEV_RETURN_IF_ERROR(copy->Prepare());
  return Reply{rates.each, rates.together, NumaNodeOf(kept.upload->host_side())};
}

void LinkProbe::Judge(const Reply& reply, DeviceResults& results) const {
  const bool is_duplex = direction == Direction::kDuplex;
  std::string message =
      fmt::format("{} bandwidth {}is {}",
                  std::array{"upload", "download", "duplex"}.at(static_cast<size_t>(direction)),
                  together ? "with all devices at once " : "", FormatByteRate(reply.together));
  if (is_duplex) {
    message += fmt::format(" ({} up and {} down)", FormatByteRate(reply.each.front()),
                           FormatByteRate(reply.each.back()));
  }

  // With one copy engine the directions take turns, and over C2C the host's memory sets the pace.
  // Four devices may share one switch's link.
  const bool overlaps =
      is_duplex && results.device.copy_engines > 1 && !results.Knows(Gauge::kC2cLinks);
  Expectation expectation = ExpectedLinkRate(results, (overlaps ? 1.3 : 1) * (together ? 0.3 : 1));
  const CardModel& model = ModelOf(results.device.name);
  if (together) {
    expectation.otherwise = CheckStatus::kWarn;
    expectation.advice = {"the devices share a switch, or the host's memory cannot feed them all",
                          "see nvidia-smi topo -m, and that every memory channel is filled"};
  } else if (!is_duplex && model.host_floor > 0 && reply.together >= expectation.value &&
             expectation.value ==
                 kLinkShare * PcieLink{model.host_floor_generation, 16}.BytesPerSecond()) {
    expectation = {model.host_floor, "Azure's health checks", CheckStatus::kWarn,
                   expectation.advice};
  }
  results.Judge(words().check, reply.together, message, expectation);
  if (direction == Direction::kUpload && !together) JudgeNuma(reply.numa_node, results);
}

void BlamePlatformForSlowLinks(std::vector<DeviceResults>& all_results) {
  for (const LinkProbe::Direction direction : LinkProbe::kDirections) {
    const Check check = LinkProbe{direction}.words().check;
    std::vector<double> rates;
    for (const DeviceResults& results : all_results) {
      if (results.Figure(check)) rates.push_back(*results.Figure(check));
    }
    // Several cards do not all have the same fault to within a tenth.
    if (rates.size() < 2 || std::ranges::min(rates) < 0.9 * std::ranges::max(rates)) continue;
    for (DeviceResults& results : all_results) {
      if (!results.Figure(check) || results.checks.at(check).status < CheckStatus::kWarn) continue;
      results.checks.at(check).circumstantial = true;
      results.checks.at(check).advice = {
          "every card is as slow, so it is the platform and not a card: a narrow link to the CPU, "
          "or the IOMMU",
          fmt::format(
              "compare with the machine's specification; if it is by design, set {} in --limits",
              NameOf(check))};
    }
  }
}

int NumaNodeOf(ConstBytes memory) {
  int node = -1;
  void* const middle = const_cast<std::byte*>(&memory[memory.size() / 2]);
  return get_mempolicy(&node, nullptr, 0, middle, MPOL_F_NODE | MPOL_F_ADDR) == 0 ? node : -1;
}

void JudgeNuma(int memory, DeviceResults& results) {
  const DeviceDescription& device = results.device;
  if (NodesWithCpus() <= 1) {
    results.NotApplicable(Check::kNuma, "the host has one NUMA node");
  } else if (device.numa_node < 0) {
    results.Skip(Check::kNuma, "the firmware does not say which NUMA node the device is on");
  } else if (memory >= 0 ? memory != device.numa_node : !device.pins_near_device) {
    results.Add({Check::kNuma,
                 CheckStatus::kWarn,
                 fmt::format("the device is on NUMA node {}, and its pinned memory is not",
                             device.numa_node),
                 {"this process is bound to far CPUs, or the near node has no free memory",
                  "run it unbound, as with mpirun --bind-to none, and see numactl -H"}});
  } else if (memory >= 0) {
    results.Pass(Check::kNuma, fmt::format("the device and its pinned memory are on NUMA node {}",
                                           device.numa_node));
  } else {
    results.Skip(Check::kNuma, "the kernel does not say where pinned memory lies");
  }
}

double PcieLink::BytesPerSecond() const {
  constexpr auto kPerLane =
      std::to_array({0.25e9, 0.5e9, 0.985e9, 1.969e9, 3.938e9, 7.563e9, 15.125e9});
  return kPerLane.at(std::clamp<size_t>(generation, 1, kPerLane.size()) - 1) * width;
}

std::string PcieLink::Name() const { return fmt::format("PCIe Gen{} x{}", generation, width); }

int IntendedWidth(const DeviceResults& results) {
  const auto best = static_cast<int>(results.log(Gauge::kBestLinkWidth).most);
  const int narrow = ModelOf(results.device.name).narrow_link_width;
  return narrow > 0 && results.log(Gauge::kLinkWidth).most <= narrow ? std::min(narrow, best)
                                                                     : best;
}

std::optional<PcieLink> IntendedLink(const DeviceResults& results) {
  const PcieLink link{
      static_cast<int>(results.limits.Find(Check::kLinkGeneration)
                           .value_or(results.log(Gauge::kBestLinkGeneration).most)),
      static_cast<int>(results.limits.Find(Check::kLinkWidth).value_or(IntendedWidth(results)))};
  return link.generation > 0 && link.width > 0 ? std::optional(link) : std::nullopt;
}

std::optional<PcieLink> NarrowestLinkAbove(const std::string& address, const NodeFiles& files) {
  const auto device = std::ranges::find(files.pci_devices, address, &SystemFolder::name);
  if (device == files.pci_devices.end()) return std::nullopt;
  std::optional<PcieLink> narrowest;
  // The nearest bridge is the other end of the card's own link.
  for (size_t i = 1; i < device->bridges.size(); ++i) {
    const auto bridge =
        std::ranges::find(files.pci_devices, device->bridges[i], &SystemFolder::name);
    if (bridge == files.pci_devices.end()) continue;
    constexpr auto kGigatransfers = std::to_array({2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0});
    const double speed = ToNumber(Split(bridge->Text("max_link_speed"), ' ').front());
    const PcieLink link{
        static_cast<int>(std::ranges::upper_bound(kGigatransfers, speed) - kGigatransfers.begin()),
        static_cast<int>(std::clamp(ToNumber(bridge->Text("max_link_width")), 0.0, 255.0))};
    // A virtual machine's bridges make up such figures as Gen1 x1, which would let anything pass.
    if (link.generation < 3 || link.width < 4) continue;
    if (!narrowest || link.BytesPerSecond() < narrowest->BytesPerSecond()) narrowest = link;
  }
  return narrowest;
}

void JudgeLinkWidth(DeviceResults& results) {
  using enum Gauge;
  const bool was_loaded = results.Figure(Check::kUploadBandwidth).has_value();
  if (results.Knows(kC2cLinks)) {
    results.NotApplicable(Check::kLinkWidth, kUsesC2c);
    return;
  }
  if (!was_loaded && (results.Lacks(kLinkWidth, "the PCIe link's width") ||
                      results.Lacks(kBestLinkWidth, "the PCIe link's width"))) {
    results.NotApplicable(Check::kLinkWidth, "the device does not tell its link's width");
    return;
  }
  if (!results.Require(Check::kLinkWidth, {kLinkWidth, kBestLinkWidth})) return;
  const double reached = results.log(kLinkWidth).most;
  const double best = results.log(kBestLinkWidth).most;
  const bool may_be_idle = !was_loaded && ModelOf(results.device.name).IdlesLanes();
  results.Judge(Check::kLinkWidth, reached,
                fmt::format("the link's width is x{} of x{}{}", reached, best,
                            was_loaded ? " under load" : ""),
                {IntendedWidth(results),
                 IntendedWidth(results) < best ? "what makers give this model"
                                               : "what the card and its slot support",
                 may_be_idle ? CheckStatus::kWarn : CheckStatus::kFail,
                 {"the link is narrow, because some lanes did not train", kReseatTheCard}});
}

// An idle link slows down, so it is judged by the best that it reached.
void JudgeLoadedLink(DeviceResults& results, Nanos watched) {
  using enum Gauge;
  if (results.Knows(kC2cLinks)) {
    results.NotApplicable(Check::kLinkGeneration, kUsesC2c);
  } else if (results.Require(Check::kLinkGeneration, {kLinkGeneration, kBestLinkGeneration})) {
    const double reached = results.log(kLinkGeneration).most;
    const double own = results.log(kOwnLinkGeneration).most;
    Expectation best{results.log(kBestLinkGeneration).most,
                     "what the card and its slot support",
                     CheckStatus::kFail,
                     {"the link trained at a lower speed", kReseatTheCard}};
    if (reached >= best.value && own > reached) {
      best = {own,
              "what the card supports",
              CheckStatus::kWarn,
              {"the slot is older than the card, or its firmware limits it",
               "if that is by design, set link_generation in --limits"}};
    }
    results.Judge(Check::kLinkGeneration, reached,
                  fmt::format("the link runs at PCIe Gen{} under load", reached), best);
  }
  if (results.Require(Check::kLinkReplays, {kLinkReplays})) {
    constexpr double kReplaysAMinute = 80;
    const double replays = results.Growth(kLinkReplays);
    const double minutes = std::ceil(static_cast<double>(watched) / (60 * kSecond));
    results.Judge(Check::kLinkReplays, replays,
                  fmt::format("PCIe replays during the check: {}", replays),
                  {kReplaysAMinute * minutes,
                   "DCGM's 80, for each minute",
                   CheckStatus::kFail,
                   {"a poor signal on the link", "reseat the card, or change its riser or slot"}});
  }
}

}  // namespace xla_dev::check
