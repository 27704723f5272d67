#pragma once

#include <string_view>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "xla_dev/hlo/module.h"
#include "xla_dev/hlo/scanner.h"

namespace xla_dev::hlo {

using ComputationsByName = absl::flat_hash_map<std::string_view, const HloComputation*>;

// Reads ", name=value" for as long as there are any, and returns whether one was kept. Those that
// do not change the result, such as metadata and sharding, are passed over.
absl::StatusOr<bool> ParseAttributes(Scanner& scanner, HloOpcode opcode, size_t instruction_offset,
                                     const ComputationsByName& computations,
                                     HloAttributes& attributes);

// Keeps none.
absl::Status SkipAttributes(Scanner& scanner);

}  // namespace xla_dev::hlo
