#pragma once

#include <set>

#include "collectives/clique.h"
#include "scenarios/check/node/node_files.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/worker.h"
#include "scenarios/workloads/verified_copy.h"

// What a worker does to a device for `check`. Probes measure and verify, and the parent judges.
// Wrong data is DataLoss.
namespace xla_dev::check {

enum class Probe : uint8_t {
  kInventory,
  kHealth,
  kSensors,
  kNodeFiles,
  kOpen,
  kLaunch,
  kOrdering,
  kArithmetic,
  kCopies,
  kRecovery,
  kRelease,
  kMemoryPattern,
  kMemoryBandwidth,
  kLaunchLatency,
  kUpload,
  kDownload,
  kDuplex,
  kUploadTogether,
  kDownloadTogether,
  kDuplexTogether,
  kPeer,
  kAllReduce,
  kNetwork,
  kBurnIn
};

// The name of the probe's check in a report.
std::string NameOf(Probe probe);

// The readings of one gauge.
struct GaugeLog {
  int64_t readings = 0;
  double first = 0;
  double last = 0;
  double most = 0;
  double sum = 0;
  std::set<double> seen;  // Some of the different values.
  // The gravest failure to read it.
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string error;
};

struct Request {
  Probe probe = Probe::kInventory;
  int ordinal = 0;
  int peer = 0;
  int gauges = 0;  // How many to read now, in the order of Gauge.
  double memory_share = 0;
  Nanos duration = 0;        // The least time for which it keeps the device busy.
  Nanos timeout = 0;         // By default the pool's.
  Nanos log_age = 0;         // How far back the kernel's log counts.
  std::string root;          // Of the node's files, or the folder where ranks meet.
  std::vector<int> devices;  // Of a collective, or the ring of a burn-in's copies.
  collectives::CliqueOptions clique;
};

// Where the copies beside the burn-in of `device` go.
int NextInRing(const std::vector<int>& ring, int device);

// What a probe measured.
struct Figures {
  double value = 0;
  double up = 0;  // The two rates that make up a duplex copy's `value`.
  double down = 0;
  int numa_node = -1;      // Of the pinned memory, if known.
  bool direct = false;     // Whether a copy to a peer avoids the host.
  double nvlink_rate = 0;  // What the NVLinks towards that peer can carry.
  Nanos elapsed = 0;
  int64_t bytes = 0;  // Of a collective's array.
  // A burn-in's rate for each type that ran on tensor cores, such as "bf16".
  std::map<std::string, double> tensor_rates;
  bool uses_cublas = false;
  std::string peer_error;  // Of a copy beside the burn-in, which may be the peer's fault.
};

struct Reply {
  Figures figures;
  DeviceList found;
  Installation installation;
  std::vector<GaugeLog> gauges;
  std::vector<std::vector<GaugeLog>> gauges_by_device;
  NodeFiles files;
};

inline constexpr const char* kService = "check";
absl::Status Serve(Worker& worker);

// Puts off the time limit, for a probe that is long and still getting on.
using Heartbeat = absl::FunctionRef<void()>;

// Each keeps to small copies until `ProbeCopies`, so that a fault shows in the probe that is about
// it.
absl::Status ProbeLaunch(StreamExecutor& executor);
absl::Status ProbeOrdering(StreamExecutor& executor);
absl::Status ProbeArithmetic(StreamExecutor& executor);
absl::Status ProbeCopies(StreamExecutor& executor);
absl::Status ProbeRecovery(StreamExecutor& executor);

// Gives the bytes that it could test, of `share` of the free memory.
absl::StatusOr<double> ProbeMemoryPattern(StreamExecutor& executor, double share,
                                          Heartbeat heartbeat);

// In nanoseconds, for kernels that follow each other, by the device's clock.
absl::StatusOr<double> ProbeLaunchLatency(StreamExecutor& executor);

// Large enough for the link or the memory to set the pace.
int64_t LargeCopyBytes(const DeviceDescription& device, VerifiedCopy::Route route);

// Bytes a second for each copy, by the device's clock, and then for all together. It goes on until
// `until` at least, so that other devices' copies overlap it.
absl::StatusOr<std::vector<double>> ProbeBandwidth(const std::vector<VerifiedCopy*>& copies,
                                                   Nanos until, Heartbeat heartbeat);

// -1 if the kernel does not say.
int NumaNodeOf(ConstBytes memory);

}  // namespace xla_dev::check
