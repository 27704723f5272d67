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

// Whether the text of a source file looks as if it had benchmarks for this harness.
bool DefinesBenchmarks(Harness harness, const std::string& source);

// Opens both sides. A BASE checkout that cannot list its benchmarks gives null and a warning.
absl::StatusOr<Sources> OpenSources(Harness harness, const BothSides<SideCommand>& commands,
                                    Launcher& launcher, Nanos timeout,
                                    std::vector<std::string>& warnings);

}  // namespace xla_dev::gate
