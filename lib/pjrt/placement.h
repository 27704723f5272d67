#pragma once

#include <vector>

#include "pjrt/array.h"

namespace xla_dev::pjrt {

// How one of a program's arrays is spread over its devices.
struct Placement {
  // Split and Join take and give row-major arrays, with one shard for each device.
  absl::StatusOr<std::vector<Literal>> Split(const Literal& array) const;
  // Where several devices hold the same part, the first device's copy is used.
  absl::StatusOr<Literal> Join(std::span<const Literal> shards) const;

  bool operator==(const Placement&) const = default;

  ArrayType whole;  // With several replicas, the first dimension counts the replicas.
  ArrayType shard;
  Layout layout;                    // The layout of a shard on its device.
  std::vector<Dimensions> origins;  // Where in `whole` each device's shard begins.
  bool is_offloaded = false;        // The array is kept in the host's pinned memory.
};

}  // namespace xla_dev::pjrt
