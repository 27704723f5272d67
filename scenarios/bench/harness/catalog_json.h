#pragma once

#include <string>

#include "scenarios/bench/harness/scenario.h"

namespace xla_dev::bench {

// For `xla-dev list --json`.
std::string RenderCatalogJson(const Catalog& catalog);

}  // namespace xla_dev::bench
