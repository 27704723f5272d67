#include "scenarios/check/network/check_network.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ranges>

#include "reports/check/fleet/host_list.h"
#include "scenarios/check/device/card_models.h"
#include "scenarios/check/device/pcie.h"
#include "scenarios/check/network/all_reduce.h"
#include "scenarios/check/node/fabric.h"
#include "scenarios/check/worker_pool.h"
#include "scenarios/cluster/meeting.h"
#include "system/stop_signal.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::check {
namespace {

// What limits the traffic of one rank.
struct Bottleneck {
  double bits_per_second = 0;  // 0 if it is not known.
  std::string name;
};

Bottleneck FindNetworkLinks(const NetworkRun& run, const CheckOptions& options,
                            const std::vector<DeviceResults>& all_results, const NodeFiles& files) {
  const auto own_host = run.record.hosts.find(options.rank.number);
  const auto ranks = static_cast<double>(std::max<int64_t>(
      options.rank.count_on_node,
      own_host == run.record.hosts.end()
          ? 1
          : std::ranges::count(run.record.hosts | std::views::values, own_host->second)));
  const std::string share = ranks > 1 ? fmt::format("its share, among {} ranks, of ", ranks) : "";

  NodeRecord no_record;
  CheckFindings unread(Check::kIbPorts);
  std::vector<Port> ports =
      FindFabric(files, NodeLimits(options, all_results), no_record, unread).ports;
  std::erase_if(ports, [](const Port& port) { return !port.is_active(); });
  // One TCP connection cannot be counted on for over 10 Gb/s.
  if (ports.empty() || options.platform != AcceleratorPlatformName())
    return {std::min(LineRateOf(run.interface, options.sysroot) / ranks, 10e9),
            share + "TCP over " + run.interface};
  // NCCL gives each GPU a port.
  const double used =
      std::min(static_cast<double>(ports.size()) / ranks, static_cast<double>(all_results.size()));
  return {
      ports.back().bits_per_second * used,
      share + FormatCount(static_cast<size_t>(std::ceil(used * ranks)), "InfiniBand or RoCE port")};
}

// The ring also passes from card to card. Unless NVLink joins them all, it crosses one PCIe link.
std::optional<Bottleneck> FindInnerLinks(const std::vector<DeviceResults>& all_results) {
  const std::optional<PcieLink> link =
      all_results.empty() ? std::nullopt : IntendedLink(all_results.front());
  if (!link || all_results.front().Knows(Gauge::kC2cLinks)) return std::nullopt;
  const bool are_joined = std::ranges::all_of(all_results, [&](const DeviceResults& one) {
    return one.log(Gauge::kNvLinksUp).most > 0 &&
           (all_results.size() == 2 || ModelOf(one.device.name).is_on_board ||
            one.Knows(Gauge::kFabricReady));
  });
  const size_t links = are_joined ? all_results.size() : 1;
  return Bottleneck{8 * link->BytesPerSecond() * static_cast<double>(links),
                    FormatCount(links, (link->Name() + " link").c_str())};
}

// Between two nodes, bus bandwidth is what a node sends. Sound links carry over 80% of their rate.
NetworkExpectation ExpectNetwork(const NetworkRun& run, const CheckOptions& options,
                                 const std::vector<DeviceResults>& all_results,
                                 const NodeFiles& files) {
  const bool may_share_host = options.interface.has_value();
  if (const std::optional<double> limit = NodeLimits(options, all_results).Find(Check::kNetwork))
    return {*limit, kLimitsSource, may_share_host};
  Bottleneck narrowest = FindNetworkLinks(run, options, all_results, files);
  if (const auto inner = FindInnerLinks(all_results);
      inner && inner->bits_per_second < narrowest.bits_per_second)
    narrowest = *inner;
  return {
      0.4 * narrowest.bits_per_second / 8,
      fmt::format("40% of the {} of {}",
                  FormatQuantity(Quantity::kBitRate, narrowest.bits_per_second), narrowest.name),
      may_share_host};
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
  for (const int rank : TeamOf(own.number, own.count)) {
    const bool came = record.hosts.contains(rank);
    if (rank == own.number || (came && !record.silent.contains(rank))) continue;
    const std::string host = came ? Printable(record.hosts.at(rank)) : HostOfAbsent(rank, own);
    parts.push_back(fmt::format("rank {}{} {}", rank, host.empty() ? "" : " (" + host + ")",
                                came ? "stopped answering" : "was absent"));
    // A rank that met nobody is more likely the lost one itself.
    if (record.hosts.size() > 1 || own.count == 2) report.lost_ranks.push_back({rank, host});
  }
  if (parts.empty())
    return {Check::kNetworkRanks, CheckStatus::kPass,
            fmt::format("all {} ranks of its team took part", record.hosts.size())};
  return {.id = Check::kNetworkRanks,
          .status = CheckStatus::kWarn,
          .message = fmt::format("of {} ranks, {}", own.count, Join(parts, ", ")),
          .advice = {"a node is down or hung, or the world size is too large",
                     "see the launcher's log, and give all reports to xla-dev fleet"},
          .applies = false};
}

}  // namespace

absl::StatusOr<NetworkRun> RunNetworkRounds(const CheckOptions& options,
                                            const std::vector<int>& devices,
                                            const std::string& host) {
  XLA_DEV_ASSIGN_OR_RETURN(const std::string interface, ChooseInterface(options.interface));
  const bool on_host = options.platform != AcceleratorPlatformName();
  const std::string folder = JobFolder(*options.rendezvous, options.rank);
  collectives::FolderStore store(folder);

  // The worker stays until the next round, since closing its connection could fail its partner.
  std::optional<WorkerPool> workers;
  const auto run_trial = [&](Trial trial, const std::string& key, int count) {
    options.progress(0, fmt::format("network, with rank {}", trial.PartnerOf(options.rank.number)));
    const AllReduceProbe probe{
        .devices = {devices.begin(), devices.begin() + count},
        .folder = folder,
        .clique = {.process = options.rank.number == trial.first ? 0 : 1,
                   .processes = 2,
                   .key = key,
                   .interface = on_host || options.interface ? interface : "",
                   .timeout = options.timeout}};
    const auto reply = workers.emplace(options.platform, options.timeout).AskAbout(probe);
    if (reply.ok()) trial.bytes_per_second = reply->bus_bytes_per_second;
    trial.error = Message(reply.status());
    trial.is_installation = CauseOf(reply.status()) == Cause::kInstallation;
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
                         {.host = host,
                          .purpose = "check on " + options.platform,
                          .devices = refusal.empty() ? static_cast<int>(devices.size()) : 0},
                         options.timeout,
                         options.timeout + (on_host ? 4 : 20) * kSecond};
  XLA_DEV_ASSIGN_OR_RETURN(const TeamRecord record, RunTeamRounds(store, team, run_trial));
  if (workers && StopSignal() == 0) workers->Dismiss(WorkerPool::kNoDevice).IgnoreError();

  return NetworkRun{record, interface, refusal, StopSignal() != 0};
}

void JudgeNetworkRun(const NetworkRun& run, const CheckOptions& options,
                     const std::vector<DeviceResults>& all_results, const NodeFiles& files,
                     CheckReport& report) {
  report.context.settings.emplace_back("network_ranks", int64_t{options.rank.count});
  if (run.was_interrupted) return;
  const NetworkExpectation expectation = ExpectNetwork(run, options, all_results, files);
  const size_t first = report.checks.size();
  JudgeNetwork(run.record, options.rank.number, options.rank.count, expectation, report);
  if (!run.refusal.empty())
    report.checks.at(first) = {.id = Check::kNetwork, .message = run.refusal, .unsettled = true};
  report.checks.push_back(NoteLostRanks(run.record, options, report));
  report.not_tested.emplace_back("network paths other than those to this node's partners");
  if (!std::ranges::all_of(run.record.links, &TeamLink::was_run))
    report.not_tested.emplace_back("the uplinks to a team that did not answer");
  if (expectation.floor == 0)
    report.not_tested.emplace_back(
        "whether all nodes are slow, as the line rate is unknown and --limits has no network");
}

}  // namespace xla_dev::check
