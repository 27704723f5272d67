#include "app/cli/cluster_flags.h"

#include "scenarios/cluster/interfaces.h"
#include "xla_dev/base/status.h"

namespace xla_dev {

absl::Status ClusterFlags::Check(const Rank& rank) const {
  if (!rendezvous)
    return interface ? InvalidArgument("--interface needs --rendezvous") : absl::OkStatus();
  if (rendezvous->empty()) return InvalidArgument("--rendezvous needs a folder");
  if (rank.number >= rank.count && rank.count > 1) {
    return InvalidArgument(
        "the world size is wrong: this is rank {}, and a world size of {} has only the ranks 0 to "
        "{}",
        rank.number, rank.count, rank.count - 1);
  }
  if (rank.count < 2) {
    return InvalidArgument(
        "--rendezvous needs a world size of 2 or more. Start the ranks with srun, mpirun or "
        "torchrun, or set WORLD_SIZE, and RANK or JOB_COMPLETION_INDEX");
  }
  return ChooseInterface(interface).status();
}

Flag ClusterFlags::RendezvousFlag() {
  return {"--rendezvous", "FOLDER", &rendezvous,
          "A folder that all ranks share, where they find each other"};
}

Flag ClusterFlags::InterfaceFlag() {
  return {"--interface", "NAME", &interface,
          "The network interface between the nodes (default: that of the default route, or NCCL's "
          "choice)"};
}

}  // namespace xla_dev
