#pragma once

// Commands that take `arguments` record them in their reports.

#include "app/cli/command.h"

namespace xla_dev {

namespace bench {
Command BenchCommand(const Arguments& arguments);
Command ListCommand();
}  // namespace bench

namespace check {
Command CheckCommand(const Arguments& arguments);
Command FleetCommand(const Arguments& arguments);
}  // namespace check

namespace gate {
Command GateCommand(const Arguments& arguments);
Command CompareCommand(const Arguments& arguments);
Command HistoryCommand(const Arguments& arguments);
Command BisectCommand(const Arguments& arguments);
}  // namespace gate

namespace profile {
Command ProfileCommand(const Arguments& arguments);
}  // namespace profile

namespace run {
Command RunCommand();
Command StressCommand();
}  // namespace run

Command DevicesCommand();
Command ReportCommand();

}  // namespace xla_dev
