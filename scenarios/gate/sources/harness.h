#pragma once

#include <cstdint>
#include <string>

#include <absl/status/statusor.h>

#include "scenarios/gate/sources/source.h"

namespace xla_dev::gate {

// What kind of program a command is.
enum class Harness : uint8_t { kBenchmark, kCommand, kPytest };

absl::StatusOr<Harness> ParseHarness(const std::string& name);

TimingOptions DefaultTiming(Harness harness);

// Finds the mistakes that show before anything is built.
absl::Status CheckCommand(Harness harness, const std::string& command);

// BASE is null if it has a checkout, and the program is not in it: the change adds that program.
absl::StatusOr<Sources> OpenSources(Harness harness, const BothSides<SideCommand>& commands,
                                    const Launcher& launcher, Nanos timeout);

}  // namespace xla_dev::gate
