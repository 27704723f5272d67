#pragma once

// A case that calibrates its own work would do less of it on a slower build, and take as long. So
// `gate` tells both sides how much BASE chose, through the environment.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace xla_dev {

// For the processes that are started from now on. `amounts` are by the cases' names.
void ShareWork(const std::map<std::string, int64_t>& amounts);

std::optional<int64_t> FindSharedWork(const std::string& case_name);

}  // namespace xla_dev
