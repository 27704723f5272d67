#pragma once

#include <optional>
#include <string>

#include "scenarios/check/device_results.h"
#include "scenarios/check/node/node_files.h"

namespace xla_dev::check {

// By what the card reports and what is known of its model.
int IntendedWidth(const DeviceResults& results);

// The link that the device is meant to have. The limits come first.
std::optional<PcieLink> IntendedLink(const DeviceResults& results);

// Of the links between a card's own and the CPU, where /sys shows them.
std::optional<PcieLink> NarrowestLinkAbove(const std::string& address, const NodeFiles& files);

// The check link_width, which needs no load.
void JudgeLinkWidth(DeviceResults& results);

// The checks of a link that copies have loaded for `watched`.
void JudgeLoadedLink(DeviceResults& results, Nanos watched);

}  // namespace xla_dev::check
