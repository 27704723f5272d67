#include <cstdlib>
#include <string>
#include <vector>

#include "app/cli/console.h"
#include "app/commands.h"
#include "app/services.h"
#include "scenarios/worker/worker_process.h"
#include "system/stop_signal.h"
#include "xla_dev/base/host_resources.h"

namespace xla_dev {
namespace {

constexpr const char* kFooter = R"(Examples:
  xla-dev profile -- python train.py
                            say where your script loses its time
  xla-dev bench --quick     measure this machine in a few seconds
  xla-dev bench --python python3
                            measure what the calls of your JAX cost here
  xla-dev list              show the scenarios and their axes
  xla-dev bench --help      show how to measure a step of your own
  xla-dev run step.mlir     run a program that JAX saved, with your JAX
  xla-dev report --help     show how to draw a report
  xla-dev gate --help       show how to catch a regression in CI
  xla-dev history nightly/  name the commits that made benchmarks slower
  xla-dev bisect --help     show how to find the JAX release or commit behind a slowdown
  xla-dev check --level 2   find out whether this machine's GPUs are sound
  xla-dev stress            try the runtime and the driver with random work and faults

Exit status: 0 all is well, 1 a finding such as a failed case or a regression,
2 bad usage or input, or nothing to run or compare, 3 something could not be settled,
4 the platform or device cannot be used, 128+N ended by signal N.)";

int Main(const std::vector<std::string>& arguments) {
  SaveAddressSpaceIfShort();
  if (arguments.size() == 4 && arguments[1] == kWorkerCommand) {
    const std::map<std::string, Worker::Service> services = WorkerServices();
    if (const auto service = services.find(arguments[2]); service != services.end()) {
      const absl::Status status = Worker::Run(service->second, arguments[3]);
      return status.ok() ? kExitOk : Complain(status, kExitUsage);
    }
  }
  ReserveStandardStreams();
  CatchStopSignals();
  OnUncaughtException([](const std::string& cause) { std::_Exit(Complain(cause, kExitUsage)); });
  Command tool{.name = "xla-dev",
               .summary = "Benchmarks and diagnoses JAX programs and accelerators.",
               .footer = kFooter};
  tool.commands = {profile::ProfileCommand(arguments),
                   bench::BenchCommand(arguments),
                   run::RunCommand(),
                   gate::GateCommand(arguments),
                   gate::CompareCommand(arguments),
                   gate::HistoryCommand(arguments),
                   gate::BisectCommand(arguments),
                   check::CheckCommand(arguments),
                   check::FleetCommand(arguments),
                   run::StressCommand(),
                   ReportCommand(),
                   bench::ListCommand(),
                   DevicesCommand(),
                   GenerateCommand(tool)};
  return RunCommandLine(tool, arguments);
}

}  // namespace
}  // namespace xla_dev

int main(int argc, char** argv) { return xla_dev::Main({argv, argv + argc}); }
