#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/gate/comparison_report.h"

namespace xla_dev::gate {

// "2/4", as `--shard` takes it.
absl::StatusOr<Shard> ParseShard(const std::string& text);

// Puts the reports of one gate's shards together. Each shard must be there once, since the
// benchmarks of one that is absent would pass unseen. A lone report of a whole gate stays as it is.
absl::StatusOr<StoredComparison> MergeShards(std::vector<StoredComparison> shards);

}  // namespace xla_dev::gate
