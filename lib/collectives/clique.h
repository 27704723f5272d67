#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "collectives/key_value_store.h"
#include "xla_dev/stream_executor/stream.h"

namespace xla_dev::collectives {

// All work on floats, and the reductions add. A broadcast is from rank 0.
enum class Collective : uint8_t { kAllReduce, kAllGather, kReduceScatter, kBroadcast, kAllToAll };
inline constexpr int kCollectives = 5;

// "all_reduce" and so on.
const char* NameOf(Collective collective);

// What turns algorithm bandwidth into bus bandwidth, as nccl-tests defines them.
double BusFactor(Collective collective, int ranks);

struct CliqueOptions {
  int process = 0;  // Each has the same number of ranks, which follow each other.
  int processes = 1;
  std::string key;        // Where in the store they meet. No other clique may have used it.
  std::string interface;  // Empty leaves the choice to NCCL.
  Nanos timeout = 0;      // For connecting, and for each operation.
  // Whether NCCL's calls block, which spares a thread for each operation. The timeout cannot end
  // such a call, so the process needs a watchdog.
  bool blocks = false;
};

// One rank's part in an operation. The smaller of the two is one rank's share of the larger.
struct Operands {
  DeviceMemory source;
  DeviceMemory target;
};

// This process's ranks of one communicator: NCCL's on GPUs, and Gloo's on the host. After an error
// it is of no more use. Not thread-safe.
class Clique {
 public:
  // One rank for each of `streams`. They and `store` must outlive it. NotFound without the library.
  static absl::StatusOr<std::unique_ptr<Clique>> Create(std::vector<Stream*> streams,
                                                        KeyValueStore& store,
                                                        const CliqueOptions& options);

  virtual ~Clique() = default;

  // "NCCL 2.28.3".
  virtual std::string library() const = 0;

  // Runs operations one after another, each with operands for every local rank, and waits for
  // them. The streams must be idle. Gives the slowest local rank's time, by its device's clock.
  virtual absl::StatusOr<Nanos> Run(Collective collective,
                                    std::span<const std::vector<Operands>> operations) = 0;
};

// Why there are no collectives on the host, or on GPUs; empty if there are. It touches no device.
std::string WhyNoLibrary(bool on_host);

// For clique.cc.
std::string GlooRefusal();
absl::StatusOr<std::unique_ptr<Clique>> CreateGlooClique(int local_ranks, KeyValueStore& store,
                                                         const CliqueOptions& options);
absl::StatusOr<std::unique_ptr<Clique>> CreateNcclClique(std::vector<Stream*> streams,
                                                         KeyValueStore& store,
                                                         const CliqueOptions& options);

}  // namespace xla_dev::collectives
