#include "scenarios/check/run_checks.h"

#include <algorithm>
#include <iterator>

#include "scenarios/check/judges.h"
#include "scenarios/check/network/check_network.h"
#include "scenarios/check/node/node_watch.h"
#include "scenarios/check/probe_runner.h"
#include "scenarios/worker/device_list.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::check {
namespace {

std::vector<DeviceResults> StartResults(const CheckOptions& options, const Reply& inventory) {
  const DeviceList& found = inventory.found;
  std::vector<int> ordinals = options.ordinals;
  if (ordinals.empty())
    ordinals = options.rank.ChooseDevices(found.visible, inventory.installation.devices);
  std::ranges::sort(ordinals);
  std::vector<DeviceResults> all_results;
  for (const int ordinal : ordinals) {
    // Naming a device that is not there is a finding: it may be the one that has gone.
    all_results.push_back(
        {ordinal < found.visible
             ? found.devices.at(ordinal)
             : DeviceDescription{
                   .ordinal = ordinal, .name = "absent", .driver = found.devices.front().driver}});
    DeviceResults& results = all_results.back();
    if (inventory.gauges_by_device.empty()) continue;
    const GaugeLog absent{.code = absl::StatusCode::kDataLoss, .error = "there is no such device"};
    results.gauges = ordinal < found.visible ? inventory.gauges_by_device.at(ordinal)
                                             : std::vector(kGauges, absent);
  }
  return all_results;
}

void JudgeGauges(std::vector<DeviceResults>& all_results) {
  for (DeviceResults& results : all_results) {
    if (results.device.runs_on_host) continue;
    JudgeHealth(results);
    JudgeMemoryErrors(results);
    JudgeNvLinks(results, all_results);
  }
}

void JudgeProbes(const CheckOptions& options, const ProbeRunner& runner, int installed,
                 std::vector<DeviceResults>& all_results, const CheckReport& report) {
  for (DeviceResults& results : all_results) {
    JudgeMemoryPattern(results, runner.MemoryShare(results), options.memory_share.has_value());
    JudgeMemoryBandwidth(results);
    JudgeLaunchLatency(results);
    if (report.context.complete) JudgeBurnIn(results, report.burn_in);
    if (results.device.runs_on_host) continue;
    if (report.context.complete) JudgeTensorCores(results);
    JudgeLink(results, runner.elapsed());
    if (results.Figure(Probe::kUpload)) JudgeNuma(results);
    for (const Probe probe :
         {Probe::kUploadTogether, Probe::kDownloadTogether, Probe::kDuplexTogether}) {
      if (installed <= 1) results.NotApplicable(NameOf(probe), "it is the only device");
    }
  }
  JudgeSiblings(all_results);
  if (report.context.complete) JudgePeers(all_results, report.peers, installed);
}

// Every check of the level is accounted for, whether or not it ran.
void Collect(DeviceResults& results, bool has_peers, CheckReport& report) {
  const DeviceDescription& device = results.device;
  report.AddDevice(DeviceFacts(device));
  for (const CheckKind& kind : CheckKinds()) {
    const bool concerns = kind.scope == CheckKind::Scope::kDevice ||
                          (kind.scope == CheckKind::Scope::kGpu && !device.runs_on_host);
    if (kind.level > report.level || !concerns) continue;
    const std::string name(kind.name);
    if (!results.checks.contains(name)) {
      results.Skip(
          name,
          !results.stopped_by.empty() ? "not run, because " + results.stopped_by + " failed"
          : !report.context.complete  ? "not run, because the check was interrupted"
          : !NeedsOtherDevices(name) && name != "siblings"
              ? "not run, because the kernel's files could not be read"
              : "it needs another of the node's devices, and this process has none that works");
    }
    CheckResult& result = report.checks.emplace_back(results.checks.at(name));
    result.waived = results.limits.Waives(result);
    // A process that was given one device was not asked about the others.
    if (result.status == CheckStatus::kSkip && result.applies &&
        (has_peers || !NeedsOtherDevices(name)))
      result.unsettled = true;
  }
}

std::vector<std::string> NotTested(const CheckOptions& options,
                                   const std::vector<DeviceResults>& all_results, int installed) {
  const int level = options.level;
  const bool on_host = !all_results.empty() && all_results.front().device.runs_on_host;
  std::vector<std::string> gaps;
  if (all_results.empty()) gaps.emplace_back("any device");
  if (on_host) gaps.emplace_back("any GPU");
  if (!all_results.empty() && std::ssize(all_results) < installed)
    gaps.push_back(FormatCount(installed - all_results.size(), "other device") + " of this node");
  if (std::ranges::any_of(all_results, [](const DeviceResults& one) {
        return one.log(Gauge::kPartitioned).most > 0;
      })) {
    gaps.emplace_back("memory repairs, NVLink and other processes, where MIG hides them");
  }
  std::set<std::string> withheld;
  for (const DeviceResults& results : all_results)
    withheld.insert(results.not_tested.begin(), results.not_tested.end());
  gaps.insert(gaps.end(), withheld.begin(), withheld.end());
  if (level == kPassiveLevel) gaps.emplace_back("whether a device computes (level 1)");
  if (level < 2)
    gaps.emplace_back(on_host ? "memory cells and speeds (level 2)"
                              : "memory cells, links, speeds and peers (level 2)");
  if (level < 3) gaps.emplace_back("behaviour under lasting load (level 3)");
  if (level < 3 && !on_host) gaps.emplace_back("tensor cores (level 3)");
  if (!options.rendezvous)
    gaps.emplace_back("traffic over InfiniBand and other networks (--network)");
  return gaps;
}

// A report stays small however long the burn-in.
void Thin(std::vector<BurnInPoint>& points, size_t devices) {
  constexpr size_t kMostEach = 120;
  const size_t stride = points.size() / std::max<size_t>(devices, 1) / kMostEach + 1;
  std::map<int, size_t> seen;
  std::erase_if(points,
                [&](const BurnInPoint& point) { return seen[point.device]++ % stride != 0; });
}

void FindLimits(const CheckOptions& options, std::vector<DeviceResults>& all_results) {
  for (DeviceResults& results : all_results)
    results.limits = options.limits.For(results.FactsForLimits());
}

absl::Status CheckNetworkIfAsked(const CheckOptions& options,
                                 const std::vector<DeviceResults>& all_results, int visible,
                                 const NodeFiles& files, CheckReport& report) {
  if (!options.rendezvous) return absl::OkStatus();
  std::vector<int> devices;
  for (const DeviceResults& results : all_results) {
    if (results.device.ordinal < visible) devices.push_back(results.device.ordinal);
  }
  return CheckNetwork(options, devices,
                      all_results.empty() ? options.limits.everywhere : all_results.front().limits,
                      files, report);
}

absl::StatusOr<Reply> FindDevices(const CheckOptions& options) {
  const bool by_sensors =
      options.level == kPassiveLevel && options.platform == AcceleratorPlatformName();
  XLA_DEV_ASSIGN_OR_RETURN(
      Reply inventory,
      by_sensors ? WorkerPool(kOnSensors, options.quick_timeout).AskAbout({Probe::kSensors})
                 : WorkerPool(options.platform, options.timeout).AskAbout({Probe::kInventory}));
  if (inventory.found.visible == 0) return NotFound("the driver sees no device");
  return inventory;
}

std::vector<CheckResult> JudgeNoDevice(const CheckOptions& options, const absl::Status& error) {
  Advice advice = options.explain_unusable_platform();
  if (advice.cause.empty())
    advice = {"the worker that looks for devices failed or was killed",
              "look in the system's log for why, and check again"};
  return {
      {.name = "device_count",
       .status = CheckStatus::kFail,
       .message = (options.platform == "host" ? "no device was found: " : "no GPU was found: ") +
                  Message(error),
       .advice = advice,
       .value = 0},
      {"driver", CheckStatus::kSkip, "no device was found"}};
}

}  // namespace

absl::Status RunChecks(const CheckOptions& options, CheckReport& report) {
  report.level = options.level;
  report.context.platform = options.platform;
  options.progress(0, "reading the kernel's files");
  NodeWatch node(options);
  node.Read();
  if (StopSignal() == 0) options.progress(0, "finding the devices");
  const absl::StatusOr<Reply> inventory = FindDevices(options);

  std::vector<DeviceResults> all_results;
  int installed = 0;
  const bool on_host = options.platform != AcceleratorPlatformName();
  bool has_every_gpu = !on_host;
  report.context.complete = StopSignal() == 0;
  if (inventory.ok()) {
    const int visible = inventory->found.visible;
    installed = std::max(
        {visible, inventory->installation.devices, on_host ? 0 : node.files().accelerators_on_bus});
    report.checks = {JudgeDriver(inventory->installation, inventory->found.devices.front().driver),
                     JudgeDeviceCount(visible, installed, options)};
    all_results = StartResults(options, *inventory);
    // A GPU that is missing for no reason is still this check's business.
    const CheckResult& count = report.checks.back();
    has_every_gpu = !on_host && (std::ssize(all_results) >= installed || count.unsettled ||
                                 count.status == CheckStatus::kFail);
    for (CheckResult& result : report.checks)
      result.waived = options.limits.everywhere.Waives(result);

    FindLimits(options, all_results);
    // The network comes first, while all ranks are still in step.
    XLA_DEV_RETURN_IF_ERROR(
        CheckNetworkIfAsked(options, all_results, visible, node.files(), report));
    ProbeRunner runner(options, all_results, report);
    if (options.level != kPassiveLevel) {
      XLA_DEV_RETURN_IF_ERROR(runner.Run());
      node.Read();
      report.context.complete = StopSignal() == 0;
    }
    FindLimits(options, all_results);  // Opening a device has told its link.
    JudgeGauges(all_results);
    JudgeLinkRates(all_results, node.files());
    JudgeProbes(options, runner, installed, all_results, report);
    if (options.has_limits) report.checks.push_back(JudgeLimits(options.limits, all_results));
  } else if (report.context.complete) {
    report.checks = JudgeNoDevice(options, inventory.status());
    XLA_DEV_RETURN_IF_ERROR(CheckNetworkIfAsked(options, {}, 0, node.files(), report));
  }
  const std::vector<std::string> gaps = NotTested(options, all_results, installed);
  report.not_tested.insert(report.not_tested.begin(), gaps.begin(), gaps.end());
  node.Judge(has_every_gpu, all_results, report);
  for (DeviceResults& results : all_results) Collect(results, all_results.size() > 1, report);
  Thin(report.burn_in, all_results.size());

  // Tells `fleet` that a card which is not here has left the node.
  const bool whole_node =
      report.context.complete && options.ordinals.empty() && std::ssize(all_results) >= installed;
  report.context.settings.emplace_back("whole_node", whole_node);
  // Among several ranks, --expect-devices counts one rank's share.
  const int node_devices =
      options.rank.count_on_node > 1 ? installed : options.expected_devices.value_or(installed);
  report.context.settings.emplace_back("node_devices", int64_t{node_devices});
  std::ranges::copy(UnusedLimits(options.limits, all_results, report.checks),
                    std::back_inserter(report.not_tested));
  return absl::OkStatus();
}

}  // namespace xla_dev::check
