#include "scenarios/bench/collectives/session.h"

#include <numeric>

#include "scenarios/cluster/meeting.h"
#include "scenarios/worker/worker_process.h"
#include "system/running_clock.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::bench {
namespace {

constexpr const char* kEndKey = "end";
constexpr const char* kLostKey = "lost";

std::string ShapeKey(int number) { return CollectiveRunner::KeyOfClique(number) + "/shape"; }

// Rank 0 sets this once its attempt to connect a clique has ended, whether well or not.
std::string AttemptEndedKey(int number) {
  return CollectiveRunner::KeyOfClique(number) + "/attempt-ended";
}

// A call of NCCL may block for ever, so a follower's watchdog allows each batch this long. It is
// more than rank 0's limit, so that rank 0 is the one to report.
Nanos BatchLimit(const ClusterSetup& setup) { return 2 * setup.timeout; }

absl::Status CheckAllCame(const std::map<int, Greeting>& met, const std::vector<int>& peers,
                          const Rank& rank, Nanos timeout) {
  constexpr size_t kMostNamed = 16;
  std::vector<std::string> absent;
  for (const int peer : peers) {
    if (!met.contains(peer) && absent.size() < kMostNamed)
      absent.push_back(fmt::format("rank {}", peer));
  }
  if (!absent.empty()) {
    return InvalidArgument(
        "{} of {} did not come within {}. Check the world size, and that all ranks share the "
        "rendezvous folder",
        Join(absent, ", "), rank.count, FormatDuration(static_cast<double>(timeout)));
  }
  for (const auto& [peer, greeting] : met) {
    if (greeting.devices != met.at(0).devices)
      return InvalidArgument("rank {} has {}, and rank 0 has {}", peer,
                             FormatCount(greeting.devices, "device"), met.at(0).devices);
  }
  return absl::OkStatus();
}

// Tasks that see only a part of the node may all have been given the same part. That is taken to be
// so if the node is too small for each to have its own, and they can share the part equally.
std::vector<int> DevicesOfTask(const Rank& rank, const DeviceList& found) {
  const bool share_a_part = found.visible * rank.count_on_node > found.installed &&
                            found.visible % rank.count_on_node == 0;
  return rank.ChooseDevices(found.visible, share_a_part ? found.visible : found.installed);
}

}  // namespace

absl::StatusOr<ClusterSetup> JoinSession(const std::string& folder, const Rank& rank,
                                         const std::string& host, const std::string& platform,
                                         ClusterSetup setup) {
  collectives::FolderStore store(JobFolder(folder, rank));
  Meeting meeting(store, rank,
                  {.host = host,
                   .purpose = "bench on " + platform,
                   .devices = static_cast<int>(setup.devices.size())});
  std::vector<int> peers(rank.number == 0 ? rank.count : 1);
  std::iota(peers.begin(), peers.end(), 0);
  XLA_DEV_ASSIGN_OR_RETURN(const auto met,
                           meeting.Greet(peers, setup.timeout, /*follows_others=*/false));
  setup.folder = JobFolder(folder, rank) + "/" + meeting.session();
  absl::Status status = CheckAllCame(met, peers, rank, setup.timeout);
  if (status.ok()) return setup;
  if (rank.number == 0)
    collectives::FolderStore(setup.folder)
        .Set(kEndKey, Encode(SessionEnd{.refusal = Message(status)}))
        .IgnoreError();
  return status;
}

absl::StatusOr<std::unique_ptr<CollectiveRunner>> BeginClique(Platform& platform,
                                                              const ClusterSetup& setup,
                                                              const CliqueShape& shape) {
  int number = 0;
  collectives::FolderStore store(setup.folder);
  if (setup.processes > 1) {
    if (const std::optional<std::string> cause = store.TryGet(kLostKey))
      return Aborted("not run, because a rank was lost: {}", *cause);
    while (store.TryGet(ShapeKey(number))) ++number;
    if (number > 0 && !store.TryGet(AttemptEndedKey(number - 1)))
      return Aborted("not run, because the ranks could not connect for an earlier case");
    XLA_DEV_RETURN_IF_ERROR(store.Set(ShapeKey(number), Encode(shape)));
  }
  auto runner = CollectiveRunner::Create(platform, setup, shape, number);
  if (setup.processes > 1) XLA_DEV_RETURN_IF_ERROR(store.Set(AttemptEndedKey(number), "yes"));
  XLA_DEV_RETURN_IF_ERROR(NoteIfRankIsLost(setup, runner.status()));
  return runner;
}

absl::Status NoteIfRankIsLost(const ClusterSetup& setup, absl::Status status) {
  if (setup.processes > 1 && absl::IsDeadlineExceeded(status))
    collectives::FolderStore(setup.folder).Set(kLostKey, Message(status)).IgnoreError();
  return status;
}

absl::StatusOr<int> FollowSession(const std::string& platform, const ClusterSetup& setup) {
  collectives::FolderStore store(setup.folder);
  std::unique_ptr<WorkerProcess> worker;
  absl::Status ending;
  absl::Status own_fault;
  // Rank 0 may take one timeout to give a clique up, and more to begin the next.
  const Nanos patience = 2 * setup.timeout + 10 * kSecond;
  Nanos last_sign = RunningTime();
  for (int number = 0; StopSignal() == 0; store.Pause()) {
    if (const std::optional<std::string> text = store.TryGet(kEndKey)) {
      XLA_DEV_ASSIGN_OR_RETURN(const SessionEnd end, Decode<SessionEnd>(*text));
      if (!end.refusal.empty()) return InvalidArgument("{}", end.refusal);
      // Rank 0 has seen only that this rank's connection closed.
      if (end.exit_status != 0 && !own_fault.ok())
        return Aborted("on rank {}: {}", setup.process, Message(own_fault));
      return end.exit_status;
    }
    if (const std::optional<std::string> shape = store.TryGet(ShapeKey(number))) {
      XLA_DEV_ASSIGN_OR_RETURN(const CliqueShape decoded, Decode<CliqueShape>(*shape));
      worker.reset();
      XLA_DEV_ASSIGN_OR_RETURN(worker, WorkerProcess::Start(kFollowService, platform));
      worker->Send(FollowRequest{setup, decoded, number++}, BatchLimit(setup));
    }
    if (worker) {
      last_sign = RunningTime();
      ending = worker->Poll<CliqueShape>().status();
      if (!ending.ok()) worker.reset();
      if (!absl::IsUnavailable(ending)) own_fault.Update(ending);
    }
    if (RunningTime() - last_sign > patience)
      return Aborted("rank 0 has stopped answering{}", ending.ok() ? "" : ": " + Message(ending));
  }
  return Aborted("interrupted");
}

void EndSession(const ClusterSetup& setup, int exit_status) {
  if (setup.processes > 1)
    collectives::FolderStore(setup.folder)
        .Set(kEndKey, Encode(SessionEnd{.exit_status = exit_status}))
        .IgnoreError();
}

absl::Status ServeFollower(Worker& worker) {
  return worker.Serve<FollowRequest>([&](const FollowRequest& request)
                                         -> absl::StatusOr<CliqueShape> {
    const auto runner =
        CollectiveRunner::Create(worker.platform(), request.setup, request.shape, request.number);
    // FollowSession takes Unavailable for the usual end, at which rank 0 closes its connection.
    if (!runner.ok()) return Aborted("{}", Message(runner.status()));
    worker.Fail((*runner)->Follow([&] { worker.watchdog().Arm(0, BatchLimit(request.setup)); }));
  });
}

absl::StatusOr<ClusterSetup> ChooseCluster(bool meets_others,
                                           const std::optional<std::string>& interface,
                                           const DeviceRequest& request, const DeviceList& found) {
  const Rank rank = meets_others ? Rank::FromEnvironment() : Rank();
  const bool on_host = found.devices.front().runs_on_host;
  ClusterSetup setup{.process = rank.number,
                     .processes = rank.count,
                     .devices = request.ordinals,
                     .interface = on_host ? "lo" : "",
                     .timeout = request.timeout > 0 ? request.timeout : 60 * kSecond};
  if (setup.devices.empty()) setup.devices = DevicesOfTask(rank, found);
  for (const UnusableDevice& device : found.unusable) std::erase(setup.devices, device.ordinal);
  if (setup.devices.empty()) setup.devices = {found.devices.front().ordinal};
  if (interface || (meets_others && on_host)) {
    XLA_DEV_ASSIGN_OR_RETURN(setup.interface, ChooseInterface(interface));
  }
  // On one node, the case's timeout catches hangs, so the library's is off.
  if (!meets_others) setup.timeout = 86'400 * kSecond;
  return setup;
}

}  // namespace xla_dev::bench
