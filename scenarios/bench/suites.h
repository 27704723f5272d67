#pragma once

#include <string>

#include <absl/status/status.h>

#include "scenarios/bench/harness/plan.h"

namespace xla_dev::bench {

// Narrows `selection` to a named set of cases.
absl::Status ApplySuite(const std::string& name, Selection& selection);

}  // namespace xla_dev::bench
