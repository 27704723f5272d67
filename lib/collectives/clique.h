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

// Every collective works on floats, and the reductions add. A broadcast is from rank 0.
enum class Collective : uint8_t { kAllReduce, kAllGather, kReduceScatter, kBroadcast, kAllToAll };
inline constexpr int kCollectives = 5;

// "all_reduce" and so on.
const char* NameOf(Collective collective);

// The factor from algorithm bandwidth to bus bandwidth, as nccl-tests defines them.
double BusFactor(Collective collective, int ranks);

struct CliqueOptions {
  int process = 0;  // Every process has the same number of ranks, numbered consecutively.
  int processes = 1;
  std::string key;        // Where in the store the ranks meet. It must be new for each clique.
  std::string interface;  // Empty leaves the choice to NCCL.
  Nanos timeout = 0;      // For connecting, and for each operation.
  // Whether NCCL's calls block, which spares a thread for each operation. The timeout cannot end
  // such a call, so the process needs a watchdog.
  bool blocks = false;
};

// One rank's part in an operation. If the sizes differ, the smaller is a rank's share of the other.
struct Operands {
  DeviceMemory source;
  DeviceMemory target;
};

// This process's ranks of one communicator: NCCL's on GPUs, and Gloo's on the host. A clique cannot
// be used after an error. Not thread-safe.
class Clique {
 public:
  // Makes a rank for each of `streams`, which must outlive the clique, as must `store`. NotFound if
  // the library is missing.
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

// Why collectives cannot run on the host, or on GPUs. Empty if they can. No device is touched.
std::string WhyNoLibrary(bool on_host);

// The libraries' own parts of WhyNoLibrary and Clique::Create.
std::string GlooRefusal();
std::string NcclRefusal();
absl::StatusOr<std::unique_ptr<Clique>> CreateGlooClique(int local_ranks, KeyValueStore& store,
                                                         const CliqueOptions& options);
absl::StatusOr<std::unique_ptr<Clique>> CreateNcclClique(std::vector<Stream*> streams,
                                                         KeyValueStore& store,
                                                         const CliqueOptions& options);

}  // namespace xla_dev::collectives
