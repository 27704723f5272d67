#pragma once

#include <string>
#include <variant>
#include <vector>

#include "app/cli/commands.h"

namespace xla_dev {

// Parsing has done all that there was to do, such as printing help or an error.
struct Exit {
  int code;
};

using Invocation = std::variant<Exit, BenchCommand, RunCommand, CompareCommand, GateCommand,
                                CheckCommand, FleetCommand, StressCommand, ReportCommand,
                                GenerateCommand, ListCommand, DevicesCommand>;

// `arguments` begin with the program's name.
Invocation ParseFlags(const std::vector<std::string>& arguments);

}  // namespace xla_dev
