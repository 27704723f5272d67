#include "app/bench/ranks.h"

#include <glib.h>

#include "app/cli/console.h"
#include "scenarios/bench/catalog.h"
#include "scenarios/bench/collectives/session.h"
#include "system/stop_signal.h"

namespace xla_dev::bench {

absl::Status CheckClusterFlags(const ClusterFlags& flags, const Selection& selection) {
  const bool only_collectives =
      selection.scenarios == std::vector<std::string>{kCollectivesScenario};
  if (flags.rendezvous && !only_collectives)
    return InvalidArgument("--rendezvous is for the scenario collectives alone");
  const Rank rank = Rank::FromEnvironment();
  // Each would measure alone, and look like a result of all.
  if (!flags.rendezvous && only_collectives && rank.count > 1)
    return InvalidArgument("this is one of {} ranks, so collectives needs --rendezvous FOLDER",
                           rank.count);
  return flags.Check(rank);
}

int RunOnRanks(const ClusterFlags& flags, const std::string& platform, const ClusterSetup& setup,
               std::vector<Stage>& stages, absl::FunctionRef<int()> measure) {
  if (!flags.rendezvous) return measure();
  const absl::StatusOr<ClusterSetup> joined =
      JoinSession(*flags.rendezvous, Rank::FromEnvironment(), g_get_host_name(), platform, setup);
  const absl::StatusOr<int> followed = !joined.ok()        ? joined.status()
                                       : setup.process > 0 ? FollowSession(platform, *joined)
                                                           : absl::StatusOr<int>(0);
  if (StopSignal() != 0) return kExitSignalBase + StopSignal();
  if (!followed.ok())
    return Complain(followed.status(),
                    absl::IsAborted(followed.status()) ? kExitFinding : kExitUsage);
  if (setup.process > 0) return *followed;

  for (Stage& stage : stages) {
    for (Plan& plan : stage) {
      for (Group& group : plan.groups) group.cluster = *joined;
    }
  }
  const int status = measure();
  EndSession(*joined, status);
  return status;
}

}  // namespace xla_dev::bench
