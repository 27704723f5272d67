#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "reports/model/context.h"
#include "xla_dev/base/host_resources.h"

namespace xla_dev {

const char* Version();

// The date, the machine and the build. The rest of the context is the caller's to fill.
RunContext DescribeRun(const std::string& kind, const std::vector<std::string>& command,
                       const HostResources& host = ReadHostResources());

// What reading the clock costs.
double ClockCost();

// The largest of the CPU's caches.
int64_t HostCacheBytes();

// `gate` makes each process a sample itself, so a `bench` that it starts needs only one worker.
inline constexpr const char* kGateVariable = "XLA_DEV_GATE";
void AnnounceGate();
bool RunsUnderGate();

// Names a file in which `bench` writes its programs' ledgers, for a gate that explains a
// regression.
inline constexpr const char* kLedgersVariable = "XLA_DEV_LEDGERS";

// Begins the names of files in which `bench` keeps what it has learnt of XLA and of its programs.
// A gate runs one command many times, and only the first run then starts a process to ask.
inline constexpr const char* kSurveysVariable = "XLA_DEV_SURVEYS";

// A case that calibrates its own work would do less of it on a slower build, and take as long. So
// `gate` tells both sides how much BASE chose, through the environment.

// For the processes that are started from now on. `amounts` are by the cases' names.
void ShareWork(const std::map<std::string, int64_t>& amounts);

std::optional<int64_t> FindSharedWork(const std::string& case_name);

}  // namespace xla_dev
