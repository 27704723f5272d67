#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tests/fake_cuda/recorded_answers.h"

namespace fake_cuda {

// What a GPU says of itself. By default it is an invented one, which like a recent GPU remaps rows
// and retires no pages. A reading that is missing is not supported.
struct Card {
  using Reading = std::optional<double>;

  // What its copies reach by event time, in bytes a nanosecond.
  double HostRate() const;
  double PeerRate() const;

  std::string name = "Fake GPU";
  std::string uuid;
  std::string serial;
  std::string vbios = "00.00.FA.4E";
  int pci_domain = 0xfa4e;  // No real machine has it, so /sys knows nothing of it.
  int pci_bus = 0x1a;
  int pci_device = 0;
  bool is_replayed = false;

  Reading link_generation = 4;
  Reading own_link_generation = 4;
  Reading link_width = 16;
  Reading best_link_width = 16;
  Reading replays = 7;

  Reading throttle_reasons = 1;  // NVML's bits. This one is idling.
  Reading celsius = 55;
  Reading slowdown_celsius = 89;
  Reading celsius_margin;
  Reading milliwatts = 240'000;
  Reading limit_milliwatts = 300'000;
  Reading default_limit_milliwatts = 300'000;
  Reading core_megahertz = 1500;
  Reading top_core_megahertz = 1600;
  Reading memory_megahertz = 1200;
  Reading processes = 0;
  Reading mig = 0;

  Reading ecc = 1;
  Reading corrected_errors = 3;
  Reading uncorrected_errors = 0;
  Reading remapped_rows = 0;
  Reading remap_pending = 0;
  Reading remap_failed = 0;
  Reading retired_for_wear;
  Reading retired_for_errors;
  Reading retirement_pending;
  Reading unrepairable_memory = 0;
  Reading sram_threshold_exceeded = 0;
  Reading channel_repair_pending = 0;
  Reading tpc_repair_pending = 0;
  Reading recovery_action = 0;
  Reading reset_required;  // Older drivers have these two in its place.
  Reading drain_recommended;

  int nvlinks = 4;
  uint64_t nvlinks_up = 0b1111;
  double nvlink_megabytes = 25'000;
  bool nvlinks_reach_switch = true;     // Or else the other card of its pair.
  bool tells_recoveries_apart = false;  // As from Blackwell on.
  Reading fabric_state = 3;             // NVML's numbers. This one is completed.
  int fabric_status = 0;
  unsigned fabric_health = 0;
  int c2c_links = 0;
  int c2c_links_up = 0;

  // NVML's raw answers come before the readings above. Only an archive of validate-gpu has any.
  struct {
    RecordedAnswers idle;
    RecordedAnswers loaded;
  } recorded;
};

// In capitals, as the driver gives it.
std::string PciAddressOf(const Card& card);

// Does nothing for a fault that does not show in a card's readings.
void AddFault(const std::string& fault, Card& card);

inline constexpr double kC2cMegabytes = 44'712;

// What `nvidia-smi -q` printed, as text or as XML, or an archive of scripts/validate-gpu.
struct Capture {
  static Capture Read(const std::string& path);

  std::string driver;
  std::vector<Card> cards;
};

}  // namespace fake_cuda
