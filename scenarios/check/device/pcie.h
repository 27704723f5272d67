#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/check/device_results.h"
#include "scenarios/check/node/node_files.h"

// A device's PCIe link: how wide it is, and how fast data moves over it.
namespace xla_dev::check {

struct LinkProbe {
  enum class Direction : uint8_t { kUpload, kDownload, kDuplex };
  static constexpr std::array kDirections = {Direction::kUpload, Direction::kDownload,
                                             Direction::kDuplex};

  struct Reply {
    std::vector<double> each;  // Each copy's bytes a second. An upload comes first.
    double together = 0;
    int numa_node = -1;  // Where the pinned memory lies, if known.
  };

  ProbeWords words() const;
  absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober) const;
  void Judge(const Reply& reply, DeviceResults& results) const;

  Direction direction = Direction::kUpload;
  bool together = false;  // Whether the other devices copy at the same time.
};

// If all cards are equally slow, names the platform as the cause.
void BlamePlatformForSlowLinks(std::vector<DeviceResults>& all_results);

// Returns -1 if the kernel does not say.
int NumaNodeOf(ConstBytes memory);
void JudgeNuma(int memory, DeviceResults& results);

// The lanes that a card should have, by what it reports and what is known of its model.
int IntendedWidth(const DeviceResults& results);

// The link that the device is meant to have. The limits come first.
std::optional<PcieLink> IntendedLink(const DeviceResults& results);

// The narrowest link between a card's own and the CPU, if /sys shows those links.
std::optional<PcieLink> NarrowestLinkAbove(const std::string& address, const NodeFiles& files);

// The check link_width, which needs no load.
void JudgeLinkWidth(DeviceResults& results);

// The checks of a link that copies have loaded for `watched`.
void JudgeLoadedLink(DeviceResults& results, Nanos watched);

}  // namespace xla_dev::check
