#include "tests/fake_cuda/card.h"

#include <array>
#include <bit>
#include <cstdio>

#include <nvml.h>

namespace fake_cuda {

double Card::HostRate() const {
  if (!is_replayed) return 25;
  if (c2c_links > 0) return 0.77 * c2c_links_up * kC2cMegabytes / 1000;
  constexpr std::array kPerLane = {0.25, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563};
  return 0.8 * kPerLane.at(static_cast<size_t>(link_generation.value_or(4))) *
         link_width.value_or(16);
}

double Card::PeerRate() const {
  return (is_replayed ? 0.8 : 1) * std::popcount(nvlinks_up) * nvlink_megabytes / 1000;
}

std::string PciAddressOf(const Card& card) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%04X:%02X:%02X.0", card.pci_domain, card.pci_bus,
                card.pci_device);
  return text.data();
}

void AddFault(const std::string& fault, Card& card) {
  const bool is_geforce = fault == "geforce";
  if (fault == "busy") card.processes = 1;
  if (fault == "low_power") card.milliwatts = 80'000;
  if (fault == "ecc") card.uncorrected_errors = 1;
  if (fault == "row_remap") card.remap_failed = 1;
  if (fault == "needs_reset") card.recovery_action = card.reset_required = 1;
  if (fault == "narrow_link") card.link_width = 4;
  if (fault == "old_slot") card.own_link_generation = card.link_generation.value_or(0) + 1;
  if (fault == "nvlink") card.nvlinks_up &= ~uint64_t{4};
  if (fault == "nvlink_mended" || fault == "nvlink_unmended") card.tells_recoveries_apart = true;
  if (fault == "c2c") card.c2c_links_up = card.c2c_links - 1;
  if (fault == "fabric") card.fabric_state = NVML_GPU_FABRIC_STATE_IN_PROGRESS;
  if (fault == "mig") card.mig = 1;
  if (is_geforce) card.ecc = card.mig = std::nullopt;
  if (is_geforce || fault == "mig") card.remapped_rows.reset();
  if (is_geforce || fault == "ecc_unreadable")
    card.corrected_errors = card.uncorrected_errors = std::nullopt;
  if (is_geforce || fault == "no_peer") {
    card.nvlinks = 0;
    card.nvlinks_up = 0;
    card.fabric_state = NVML_GPU_FABRIC_STATE_NOT_SUPPORTED;
  }
  if (fault == "retired_pages") {
    card.retired_for_wear = card.retired_for_errors = 40;
    card.retirement_pending = 0;
  }
  if (fault == "throttle") {
    card.throttle_reasons =
        nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown;
    card.celsius = 91;
    card.core_megahertz = 600;
  }
}

}  // namespace fake_cuda
