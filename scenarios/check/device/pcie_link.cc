#include "scenarios/check/device/pcie_link.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "scenarios/check/device/card_models.h"
#include "xla_dev/base/text.h"

namespace xla_dev::check {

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
      static_cast<int>(results.limits.Find("link_generation")
                           .value_or(results.log(Gauge::kBestLinkGeneration).most)),
      static_cast<int>(results.limits.Find("link_width").value_or(IntendedWidth(results)))};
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

}  // namespace xla_dev::check
