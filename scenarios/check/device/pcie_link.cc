#include "scenarios/check/device/pcie_link.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "scenarios/check/device/card_models.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {
namespace {

constexpr const char* kReseatTheCard =
    "reseat the card and its riser, and check the slot's settings in the firmware; if it is by "
    "design, say so in --limits";
constexpr const char* kUsesC2c = "copies go over C2C, and not PCIe";

}  // namespace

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
