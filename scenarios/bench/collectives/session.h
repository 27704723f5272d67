#pragma once

#include <memory>
#include <string>

#include "scenarios/bench/collectives/collective_runner.h"
#include "scenarios/cluster/ranks.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/worker.h"

// One run of `bench collectives` over several processes. Rank 0 measures and reports as it would
// alone, and the others follow it.
namespace xla_dev::bench {

// Waits for all ranks, and gives `setup` with its session's folder. An error names the absent.
absl::StatusOr<ClusterSetup> JoinSession(const std::string& folder, const Rank& rank,
                                         const std::string& host, const std::string& platform,
                                         ClusterSetup setup);

// For a worker of rank 0: calls the others to a new clique, and joins it.
absl::StatusOr<std::unique_ptr<CollectiveRunner>> BeginClique(Platform& platform,
                                                              const ClusterSetup& setup,
                                                              const CliqueShape& shape);

// Records a timeout in the session, so that the remaining cases fail at once. Gives `status` back.
absl::Status NoteIfRankIsLost(const ClusterSetup& setup, absl::Status status);

// For the other ranks: joins each clique until rank 0 has ended, and gives its exit status.
absl::StatusOr<int> FollowSession(const std::string& platform, const ClusterSetup& setup);
void EndSession(const ClusterSetup& setup, int exit_status);

// What rank 0 leaves for the others.
struct SessionEnd {
  int exit_status = 0;
  std::string refusal;  // Why the session could not begin. Empty if it began.
};

struct FollowRequest {
  ClusterSetup setup;
  CliqueShape shape;
  int number = 0;
};
inline constexpr const char* kFollowService = "follow";
absl::Status ServeFollower(Worker& worker);

// Chooses this process's rank, devices and interface. JoinSession adds the session's folder.
absl::StatusOr<ClusterSetup> ChooseCluster(bool meets_others,
                                           const std::optional<std::string>& interface,
                                           const DeviceRequest& request, const DeviceList& found);

}  // namespace xla_dev::bench
