#include "scenarios/check/network/check_network.h"

#include <algorithm>
#include <cstdlib>

#include "reports/check/fleet/host_list.h"
#include "scenarios/check/network/judge_network.h"
#include "scenarios/check/network/team_rounds.h"
#include "scenarios/check/node/node_judge.h"
#include "scenarios/check/worker_pool.h"
#include "scenarios/cluster/interfaces.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::check {
namespace {

// Between two nodes, bus bandwidth is what a node sends. Sound links carry over 80% of their rate.
NetworkExpectation ExpectNetwork(const CheckOptions& options, const std::string& interface,
                                 size_t devices, const DeviceLimits& limits,
                                 const NodeFiles& files) {
  NetworkExpectation expectation{.may_share_host = options.interface.has_value()};
  // NCCL gives each GPU a port. One TCP connection cannot be counted on for over 10 Gb/s.
  std::vector<double> ports =
      options.platform == AcceleratorPlatformName() ? FabricRates(files) : std::vector<double>();
  ports.resize(std::min(ports.size(), devices));
  const double bits = ports.empty() ? std::min(LineRateOf(interface, options.sysroot), 10e9)
                                    : ports.front() * static_cast<double>(ports.size());
  const std::string links =
      ports.empty() ? "TCP over " + interface : FormatCount(ports.size(), "InfiniBand or RoCE port");
  expectation.floor = limits.Find("network").value_or(0.4 * bits / 8);
  expectation.source =
      limits.Find("network")
          ? kLimitsSource
          : fmt::format("40% of the {} of {}", FormatQuantity(Quantity::kBitRate, bits), links);
  return expectation;
}

// A rank that never came has not said its host, but Slurm may have.
std::string HostOfAbsent(int rank, const Rank& own) {
  const char* const list = std::getenv("SLURM_STEP_NODELIST");
  const std::vector<std::string> hosts = ParseHostList(own.by_srun && list != nullptr ? list : "")
                                             .value_or(std::vector<std::string>());
  return std::ssize(hosts) == own.count ? hosts[rank] : "";
}

// It is no fault of this node, so it does not count against it.
CheckResult NoteLostRanks(const TeamRecord& record, const CheckOptions& options,
                          CheckReport& report) {
  const Rank& own = options.rank;
  std::vector<std::string> parts;
  std::vector<std::string> lost;
  for (const int rank : TeamOf(own.number, own.count)) {
    const bool came = record.hosts.contains(rank);
    if (rank == own.number || (came && !record.silent.contains(rank))) continue;
    const std::string host = came ? Printable(record.hosts.at(rank)) : HostOfAbsent(rank, own);
    parts.push_back(fmt::format("rank {}{} {}", rank, host.empty() ? "" : " (" + host + ")",
                                came ? "stopped answering" : "was absent"));
    lost.push_back(fmt::format("{} {}", rank, host));
  }
  // A rank that met nobody is more likely the lost one itself.
  report.context.settings.emplace_back(
      "lost_ranks", record.hosts.size() > 1 || own.count == 2 ? Join(lost, "\n") : "");
  if (parts.empty())
    return {"network_ranks", CheckStatus::kPass,
            fmt::format("all {} ranks of its team took part", record.hosts.size())};
  return {.name = "network_ranks",
          .status = CheckStatus::kWarn,
          .message = fmt::format("of {} ranks, {}", own.count, Join(parts, ", ")),
          .advice = {"a node is down or hung, or the world size is too large",
                     "see the launcher's log, and give all reports to xla-dev fleet"},
          .applies = false};
}

}  // namespace

absl::Status CheckNetwork(const CheckOptions& options, const std::vector<int>& devices,
                          const DeviceLimits& limits, const NodeFiles& files, CheckReport& report) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::string interface, ChooseInterface(options.interface));
  const bool on_host = options.platform != AcceleratorPlatformName();
  const std::string folder = JobFolder(*options.rendezvous, options.rank);
  collectives::FolderStore store(folder);

  // The worker stays until the next round, since closing its connection could fail its partner.
  std::optional<WorkerPool> workers;
  const auto run_trial = [&](Trial trial, const std::string& key, int count) {
    options.progress(0, fmt::format("network, with rank {}", trial.PartnerOf(options.rank.number)));
    Request request{.probe = Probe::kNetwork,
                    .root = folder,
                    .devices = {devices.begin(), devices.begin() + count}};
    request.clique = {options.rank.number == trial.first ? 0 : 1, 2, key,
                      on_host || options.interface ? interface : "", options.timeout};
    const absl::StatusOr<Reply> reply =
        workers.emplace(options.platform, options.timeout).AskAbout(request);
    if (reply.ok()) trial.bytes_per_second = reply->figures.value;
    trial.error = Message(reply.status());
    const bool hung =
        absl::IsDeadlineExceeded(reply.status()) || CauseOf(reply.status()) == Cause::kTimeout;
    trial.outcome = reply.ok()                         ? Trial::Outcome::kVerified
                    : absl::IsDataLoss(reply.status()) ? Trial::Outcome::kCorrupt
                    : hung                             ? Trial::Outcome::kHung
                                                       : Trial::Outcome::kFailed;
    return trial;
  };
  options.progress(0, "waiting for other ranks");
  const std::string refusal =
      devices.empty() ? "no device was found" : collectives::WhyNoLibrary(on_host);
  // A GPU's worker needs time to start, and one that hangs takes time to end.
  const TeamOptions team{options.rank,
                         {.host = report.context.host_name,
                          .purpose = "check on " + options.platform,
                          .devices = refusal.empty() ? static_cast<int>(devices.size()) : 0},
                         options.timeout,
                         options.timeout + (on_host ? 4 : 20) * kSecond};
  XLA_DEV_ASSIGN_OR_RETURN(const TeamRecord record, RunTeamRounds(store, team, run_trial));
  if (workers && StopSignal() == 0) workers->Dismiss(WorkerPool::kNoDevice).IgnoreError();

  report.context.settings.emplace_back("network_ranks", int64_t{options.rank.count});
  if (StopSignal() != 0) return absl::OkStatus();
  const NetworkExpectation expectation =
      ExpectNetwork(options, interface, devices.size(), limits, files);
  std::vector<CheckResult> results = JudgeNetwork(record, options.rank.number, expectation);
  if (!refusal.empty())
    results.front() = {.name = "network", .message = refusal, .unsettled = true};
  results.push_back(NoteLostRanks(record, options, report));
  for (CheckResult& result : results) {
    result.waived = limits.Waives(result);
    report.checks.push_back(std::move(result));
  }
  report.not_tested.emplace_back("network paths other than those to this node's partners");
  if (expectation.floor == 0)
    report.not_tested.emplace_back(
        "whether all nodes are slow, as the line rate is unknown and --limits has no network");
  return absl::OkStatus();
}

}  // namespace xla_dev::check
