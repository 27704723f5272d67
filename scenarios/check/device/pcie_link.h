#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include <fmt/format.h>

#include "scenarios/check/device_results.h"

namespace xla_dev::check {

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
inline std::optional<PcieLink> IntendedLink(const DeviceResults& results) {
  const PcieLink link{
      static_cast<int>(results.limits.Find("link_generation")
                           .value_or(results.log(Gauge::kBestLinkGeneration).most)),
      static_cast<int>(
          results.limits.Find("link_width").value_or(results.log(Gauge::kBestLinkWidth).most))};
  return link.generation > 0 && link.width > 0 ? std::optional(link) : std::nullopt;
}

}  // namespace xla_dev::check
