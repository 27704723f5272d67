#pragma once

#include <string>

#include "xla_dev/stream_executor/device_description.h"

namespace xla_dev::check {

// What is known of a model beyond what its cards report. The defaults fit an unknown model.
struct CardModel {
  // Workstations' cards may turn PCIe lanes off while they are idle, and a server's do not.
  bool IdlesLanes() const { return ships_without_ecc; }

  const char* pattern;  // Found in a card's name.
  // Whether the card sits on a board that wires its NVLinks, and so needs no bridge.
  bool is_on_board = false;
  int nvlinks = 0;            // How many should be up. 0 means all that the card lists.
  int narrow_link_width = 0;  // A PCIe width below its maximum that makers give it by design.
  double memory_share = 0.6;  // The least share of peak bandwidth. Most cards reach 75%.
  double host_floor = 0;      // Bytes a second, on an x16 link of the next field's generation.
  int host_floor_generation = 0;
  bool ships_without_ecc = false;
  double all_reduce_floor = 0;  // Bus bandwidth over eight cards.
  // Rated dense bf16 operations a second. TF32 has half of that, and fp8 twice.
  double bf16_rate = 0;
  int multiprocessors = 0;  // How many multiprocessors give `bf16_rate`.
};

const CardModel& ModelOf(const std::string& name);

// Work is sized by a device's class and not by its speed, so that like devices do the same work.
inline bool IsLargeGpu(const DeviceDescription& device) {
  return !device.runs_on_host && device.multiprocessors >= 16;
}

}  // namespace xla_dev::check
