#pragma once

// Where the reports of `check` go, when many nodes and ranks write them into one folder.

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "app/cli/outputs.h"
#include "reports/check/check_report.h"
#include "scenarios/cluster/ranks.h"

namespace xla_dev::check {

struct CheckFiles {
  // Fills in %h, %r and %t, and makes the folders of such names.
  static absl::StatusOr<CheckFiles> Choose(const std::vector<std::string>& patterns,
                                           const RunContext& context, const Rank& rank);

  // An earlier report of the node that knows more than `report` gets its date in its name, so that
  // `fleet` still sees it.
  absl::Status SetAsideEarlierReports(const CheckReport& report) const;

  Outputs outputs;
  std::vector<std::string> of_node;  // The JSON files that are named for the node or the rank.
};

}  // namespace xla_dev::check
