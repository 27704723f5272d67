#pragma once

// Where reports go, when many nodes and ranks write them into one folder.

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "app/cli/outputs.h"
#include "scenarios/cluster/ranks.h"

namespace xla_dev {

// Replaces each character that a file's name should not have.
std::string SafeInFileName(std::string text);

struct RankOutputs {
  // Fills in %h, %r and %t, and makes the folders of such names.
  static absl::StatusOr<RankOutputs> Choose(const std::vector<std::string>& patterns,
                                            const RunContext& context, const Rank& rank);

  Outputs outputs;
  std::vector<std::string> of_node;  // The JSON files that are named for the node or the rank.
};

}  // namespace xla_dev
