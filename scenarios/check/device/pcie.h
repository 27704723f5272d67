#pragma once

#include <array>
#include <vector>

#include "scenarios/check/device_results.h"

// How fast data moves between the host and a device.
namespace xla_dev::check {

struct LinkProbe {
  enum class Direction : uint8_t { kUpload, kDownload, kDuplex };
  static constexpr std::array kDirections = {Direction::kUpload, Direction::kDownload,
                                             Direction::kDuplex};

  struct Reply {
    std::vector<double> each;  // In bytes a second, the upload's first.
    double together = 0;
    int numa_node = -1;  // Of the pinned memory, if known.
  };

  ProbeWords words() const;
  absl::StatusOr<Reply> Run(StreamExecutor& executor, Prober& prober) const;
  void Judge(const Reply& reply, DeviceResults& results) const;

  Direction direction = Direction::kUpload;
  bool together = false;  // Whether the other devices copy at the same time.
};

// Where all cards are equally slow, this gives the platform as the cause.
void BlamePlatformForSlowLinks(std::vector<DeviceResults>& all_results);

// -1 if the kernel does not say.
int NumaNodeOf(ConstBytes memory);
void JudgeNuma(int memory, DeviceResults& results);

}  // namespace xla_dev::check
