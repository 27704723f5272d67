#include <cstdlib>
#include <string>
#include <variant>
#include <vector>

#include "app/cli/console.h"
#include "app/cli/flags.h"
#include "scenarios/bench/catalog.h"
#include "scenarios/check/device/probes.h"
#include "scenarios/worker/worker.h"
#include "scenarios/worker/worker_process.h"
#include "system/stop_signal.h"
#include "system/uncaught.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev {
namespace {

int Run(const Exit& exit) { return exit.code; }

int Main(const std::vector<std::string>& arguments) {
  SaveAddressSpaceIfShort();
  if (arguments.size() == 2 && arguments[1] == kWorkerCommand) {
    const absl::Status status = RunWorker(BenchCatalog(), OpenPlatform, MakeProber);
    return status.ok() ? kExitOk : Complain(status, kExitUsage);
  }
  ReserveStandardStreams();
  CatchStopSignals();
  OnUncaughtException([](const std::string& cause) { std::_Exit(Complain(cause, kExitUsage)); });
  return std::visit([](const auto& command) { return Run(command); }, ParseFlags(arguments));
}

}  // namespace
}  // namespace xla_dev

int main(int argc, char** argv) { return xla_dev::Main({argv, argv + argc}); }
