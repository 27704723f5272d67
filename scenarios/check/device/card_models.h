#pragma once

#include <string>

namespace xla_dev::check {

// What is known of a model beyond what its cards report. The defaults fit any other.
struct CardModel {
  const char* pattern;  // Found in a card's name.
  // Whether it sits on a board that wires its NVLinks, and needs no bridge.
  bool is_on_board = false;
  int nvlinks = 0;            // That are up on a board or with bridges; 0 for all that it lists.
  int narrow_link_width = 0;  // A PCIe width below its maximum that makers give it by design.
  double memory_share = 0.6;  // Of its peak. Most sound cards copy at 75% or better.
  double host_floor = 0;      // Bytes a second, on an x16 link of the next field's generation.
  int host_floor_generation = 0;
  bool ships_without_ecc = false;
};

const CardModel& ModelOf(const std::string& name);

}  // namespace xla_dev::check
