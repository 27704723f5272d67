#pragma once

#include <optional>
#include <string>

#include "scenarios/check/device_results.h"
#include "scenarios/check/node/node_files.h"

namespace xla_dev::check {

struct PcieLink {
  // One way, after encoding.
  double BytesPerSecond() const;
  std::string Name() const;

  int generation;
  int width;
};

// By what the card reports and what is known of its model.
int IntendedWidth(const DeviceResults& results);

// The link that the device is meant to have. The limits come first.
std::optional<PcieLink> IntendedLink(const DeviceResults& results);

// Of the links between a card's own and the CPU, where /sys shows them.
std::optional<PcieLink> NarrowestLinkAbove(const std::string& address, const NodeFiles& files);

}  // namespace xla_dev::check
