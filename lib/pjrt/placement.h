#pragma once

#include <vector>

#include "pjrt/array.h"

namespace xla_dev::pjrt {

// How one of a program's arrays is spread over its devices.
struct Placement {
  // Both take and give row-major arrays, with one shard for each device.
  absl::StatusOr<std::vector<Literal>> Split(const Literal& array) const;
  // Where devices hold the same part, the first one's counts.
  absl::StatusOr<Literal> Join(std::span<const Literal> shards) const;

  bool operator==(const Placement&) const = default;

  ArrayType whole;  // With several replicas, its first dimension counts them.
  ArrayType shard;
  Layout layout;                    // Of a shard on its device.
  std::vector<Dimensions> origins;  // Where in `whole` each device's shard begins.
  bool is_offloaded = false;        // It is kept in the host's pinned memory.
};

}  // namespace xla_dev::pjrt
