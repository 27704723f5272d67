#pragma once

#include <xla.pb.h>

#include "pjrt/placement.h"

namespace xla_dev::pjrt {

inline constexpr int kTupleSharding = 2;

// How many devices it names.
int64_t DevicesOf(const wire::Sharding& sharding);

// Sets the whole shape and the origins of a placement that gives each partition all of its shard.
absl::Status ApplySharding(const wire::Sharding& sharding, Placement& placement);

}  // namespace xla_dev::pjrt
