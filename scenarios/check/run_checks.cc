#include "scenarios/check/run_checks.h"

#include <algorithm>
#include <iterator>

#include "scenarios/check/device/inventory.h"
#include "scenarios/check/device/pcie.h"
#include "scenarios/check/device_results.h"
#include "scenarios/check/network/check_network.h"
#include "scenarios/check/node/node_watch.h"
#include "scenarios/check/probe_runner.h"
#include "scenarios/check/record/record_file.h"
#include "scenarios/check/record/remember.h"
#include "scenarios/check/replay/replay_check.h"
#include "scenarios/worker/device_list.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"
#include "xla_dev/platforms/platforms.h"

namespace xla_dev::check {
namespace {

absl::StatusOr<Inventory> FindDevices(const CheckOptions& options) {
  if (options.has_only_program()) return Inventory{options.replay->devices};
  const bool by_sensors =
      options.level == kPassiveLevel && options.platform == AcceleratorPlatformName();
  XLA_DEV_ASSIGN_OR_RETURN(
      Inventory inventory,
      by_sensors ? WorkerPool(kOnSensors, options.quick_timeout).AskAbout(SensorProbe())
                 : WorkerPool(options.platform, options.timeout).AskAbout(InventoryProbe()));
  if (inventory.devices.empty()) return NotFound("the driver sees no device");
  return inventory;
}

std::vector<DeviceResults> StartResults(const CheckOptions& options, const Inventory& inventory,
                                        const NodeFiles& files) {
  const auto visible = static_cast<int>(inventory.devices.size());
  std::vector<int> ordinals = options.ordinals;
  if (ordinals.empty())
    ordinals = options.rank.ChooseDevices(visible, inventory.installation.devices);
  std::ranges::sort(ordinals);
  std::vector<DeviceResults> all_results;
  for (const int ordinal : ordinals) {
    // Naming a device that is not there is a finding: it may be the one that has gone.
    all_results.push_back({ordinal < visible
                               ? inventory.devices.at(ordinal)
                               : DeviceDescription{.ordinal = ordinal,
                                                   .name = "absent",
                                                   .driver = inventory.devices.front().driver}});
    DeviceResults& results = all_results.back();
    results.limits = options.limits.For(results.FactsForLimits());
    results.narrowest_above = NarrowestLinkAbove(results.device.pci_address, files);
    if (options.has_only_program() && ordinal >= visible)
      results.stopped_by =
          results.Add({Check::kProgramResults, CheckStatus::kFail, "there is no such device"}).id;
    if (inventory.gauges.empty()) continue;
    const GaugeLog absent{.code = absl::StatusCode::kDataLoss, .error = "there is no such device"};
    results.gauges =
        ordinal < visible ? inventory.gauges.at(ordinal) : std::vector(kGauges, absent);
  }
  return all_results;
}

void JudgeGauges(std::vector<DeviceResults>& all_results, const NodeFiles& files) {
  for (DeviceResults& results : all_results) {
    if (results.device.runs_on_host) continue;
    JudgeHealth(results);
    JudgeMemoryErrors(results);
    JudgeNvLinks(results, all_results, files.HasJustBooted());
    JudgeLinkWidth(results);
  }
}

// Every check of the level is accounted for, whether or not it ran.
void Collect(DeviceResults& results, const CheckOptions& options, bool has_peers,
             CheckReport& report) {
  const DeviceDescription& device = results.device;
  report.AddDevice(DeviceFacts(device));
  for (const CheckKind& kind : kCheckKinds) {
    const bool is_probed = !options.has_only_program() && kind.level <= report.level &&
                           (kind.scope == CheckKind::Scope::kDevice ||
                            (kind.scope == CheckKind::Scope::kGpu && !device.runs_on_host));
    const bool is_of_program =
        options.replay && (kind.scope == CheckKind::Scope::kProgram ||
                           (kind.id == Check::kSiblings && results.checks.contains(kind.id)));
    if (!is_probed && !is_of_program) continue;
    if (!results.checks.contains(kind.id)) {
      results.Skip(
          kind.id,
          results.stopped_by         ? "not run, because " + NameOf(*results.stopped_by) + " failed"
          : !report.context.complete ? "not run, because the check was interrupted"
          : is_of_program
              ? "not run, because the program needs more working devices with consecutive numbers"
          : !NeedsOtherDevices(kind.id) && kind.id != Check::kSiblings
              ? "not run, because the kernel's files could not be read"
              : "it needs another of the node's devices, and this process has none that works");
    }
    CheckResult& result = report.checks.emplace_back(results.checks.at(kind.id));
    // A process that was given one device was not asked about the others.
    if (result.status == CheckStatus::kSkip && result.applies &&
        (has_peers || !NeedsOtherDevices(kind.id)))
      result.unsettled = true;
    results.limits.ApplyTo(result);
  }
}

// What is unknown because the check was cut short, or because a device failed, is no further
// failure.
void ExcuseConsequences(CheckReport& report) {
  const bool has_failed_device = std::ranges::any_of(report.checks, [](const CheckResult& one) {
    return one.device && one.status == CheckStatus::kFail;
  });
  for (CheckResult& result : report.checks) {
    if (result.status == CheckStatus::kSkip && result.applies &&
        (!report.context.complete || (has_failed_device && result.device)))
      result.excused = true;
  }
}

std::vector<std::string> DescribeGaps(const CheckOptions& options,
                                      const std::vector<DeviceResults>& all_results,
                                      int installed) {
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
  if (options.has_only_program() && !on_host)
    gaps.emplace_back("the devices' sensors and counters, which are read only for NVIDIA's");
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

CheckResult JudgeRecord(const RecordFile& file, const absl::Status& status) {
  if (!file.is_kept())
    return CheckResult::NotApplicable(Check::kRecord, "no record of the node is kept");
  if (status.ok())
    return {Check::kRecord, CheckStatus::kPass, "the node's record is " + Printable(file.path())};
  return {.id = Check::kRecord,
          .message = "the record cannot be kept, so faults may be forgotten: " + Message(status),
          .advice = {"", absl::IsDataLoss(status) ? "check the node thoroughly, then begin a new "
                                                    "record with xla-dev check --repaired record"
                                                  : "mend that, or name another file with --state"},
          .unsettled = true};
}

// One run of `check`, from finding the devices to saving the node's record.
class NodeCheck {
 public:
  NodeCheck(const CheckOptions& options, CheckReport& report)
      : options_(options), report_(report) {}

  absl::Status TestDevices() {
    options_.progress(0, "reading the kernel's files");
    node_.Read();
    if (StopSignal() == 0) options_.progress(0, "finding the devices");
    const absl::StatusOr<Inventory> inventory = FindDevices(options_);
    report_.context.complete = StopSignal() == 0;
    installed_ = is_on_gpus_ ? node_.files().accelerators_on_bus : 0;
    if (inventory.ok()) {
      cards_ = inventory->devices;
      const auto visible = static_cast<int>(cards_.size());
      installed_ = std::max({visible, inventory->installation.devices, installed_});
      report_.checks = {JudgeDeviceCount(visible, installed_, options_),
                        JudgeDriver(inventory->installation, cards_.front().driver)};
      results_ = StartResults(options_, *inventory, node_.files());
    } else if (report_.context.complete) {
      // Without its files, nothing says that the bus has no GPU.
      report_.checks =
          JudgeNoDevice(inventory.status(), node_.has_read() ? installed_ : 1, options_);
    }

    // The network comes first, while all ranks are still in step.
    std::optional<NetworkRun> network;
    if (options_.rendezvous && report_.context.complete) {
      XLA_DEV_ASSIGN_OR_RETURN(
          network, RunNetworkRounds(options_, VisibleOrdinals(), report_.context.host_name));
    }
    if (options_.has_only_program()) {
      CheckProgram(options_, results_, report_, [] {});
      node_.Read();
      RefuseFallback();
    } else if (options_.level != kPassiveLevel && inventory.ok()) {
      XLA_DEV_RETURN_IF_ERROR(ProbeRunner(options_, results_, report_).Run(installed_));
      node_.Read();
    }
    if (options_.level != kPassiveLevel) report_.context.complete = StopSignal() == 0;
    if (!options_.has_only_program()) JudgeGauges(results_, node_.files());
    if (network) JudgeNetworkRun(*network, options_, results_, node_.files(), report_);
    if (options_.has_limits && inventory.ok())
      report_.checks.push_back(JudgeLimits(options_.limits, results_));
    const std::vector<std::string> gaps = DescribeGaps(options_, results_, installed_);
    report_.not_tested.insert(report_.not_tested.begin(), gaps.begin(), gaps.end());
    return absl::OkStatus();
  }

  // The record is locked only from here on, so that a long check holds no other up.
  absl::Status JudgeWithRecord() {
    absl::Status status = file_.Lock();
    absl::StatusOr<NodeRecord> stored = file_.Load();
    if (status.ok() && absl::IsDataLoss(stored.status()) &&
        std::ranges::count(options_.repaired, kRecordPart) > 0) {
      status = file_.SetAside();
      stored = NodeRecord();
    }
    status.Update(stored.status());
    NodeRecord record = stored.value_or(NodeRecord());
    record.EnterBoot(node_.files().boot_id);
    record.generation += 1;
    if (options_.records_repair() && !node_.has_read())
      return InvalidArgument(
          "the repair was not recorded, because the kernel's files could not be read");
    XLA_DEV_ASSIGN_OR_RETURN(auto repaired,
                             FindParts(options_.repaired, cards_, node_.files(), record));
    XLA_DEV_ASSIGN_OR_RETURN(const auto accepted,
                             FindParts(options_.accepted, cards_, node_.files(), record));
    for (const std::string& part : accepted) record.Accept(part);
    repaired.insert(accepted.begin(), accepted.end());

    if (is_on_gpus_ && !report_.checks.empty() && node_.has_read())
      CompareCards(cards_, installed_, record, report_.checks.front(), results_);
    node_.Judge(HasEveryGpu(), repaired, record, results_, report_);
    const DeviceLimits& limits = NodeLimits(options_, results_);
    for (CheckResult& result : report_.checks) limits.ApplyTo(result);
    for (DeviceResults& results : results_)
      Collect(results, options_, results_.size() > 1, report_);
    ExcuseConsequences(report_);
    RememberFaults(options_, results_, earlier_.generation, record, report_);

    if (status.ok()) status = file_.Save(record);
    if (!status.ok() && !repaired.empty())
      return InvalidArgument("the repair was not recorded: {}", Message(status));
    limits.ApplyTo(report_.checks.emplace_back(JudgeRecord(file_, status)));
    if (!file_.is_kept())
      report_.not_tested.emplace_back("what earlier checks found, as --state is /dev/null");
    return absl::OkStatus();
  }

  void Finish() {
    Thin(report_.burn_in, results_.size());
    // Tells `fleet` that a card which is not here has left the node.
    const bool whole_node = report_.context.complete && options_.ordinals.empty() &&
                            (results_.empty() || std::ssize(results_) >= installed_);
    report_.context.settings.emplace_back("whole_node", whole_node);
    // Among several ranks, --expect-devices counts one rank's share.
    const int node_devices = options_.rank.count_on_node > 1
                                 ? installed_
                                 : options_.expected_devices.value_or(installed_);
    report_.context.settings.emplace_back("node_devices", int64_t{node_devices});
    std::ranges::copy(UnusedLimits(options_.limits, results_, report_.checks),
                      std::back_inserter(report_.not_tested));
  }

 private:
  // A node that has lost its GPUs must not pass because XLA has run on the CPU instead.
  void RefuseFallback() {
    const auto cards =
        std::max<int64_t>({node_.files().accelerators_on_bus, std::ssize(earlier_.cards),
                           options_.expected_devices.value_or(0)});
    if (!options_.replay->fell_back_to_cpu || cards == 0) return;
    report_.checks.front() = {
        .id = Check::kDeviceCount,
        .status = CheckStatus::kFail,
        .message = fmt::format("the node should have {}, and XLA has found only the CPU",
                               FormatCount(cards, "GPU")),
        .advice = {"the driver does not work, or the cards are gone",
                   "run xla-dev check without --program, which says more"},
        .circumstantial = true};
  }

  std::vector<int> VisibleOrdinals() const {
    std::vector<int> ordinals;
    for (const DeviceResults& results : results_) {
      if (results.device.ordinal < std::ssize(cards_)) ordinals.push_back(results.device.ordinal);
    }
    return ordinals;
  }

  // A GPU that is missing for no reason is still this check's business.
  bool HasEveryGpu() const {
    return is_on_gpus_ && (results_.empty() || std::ssize(results_) >= installed_ ||
                           report_.checks.front().unsettled ||
                           report_.checks.front().status == CheckStatus::kFail);
  }

  const CheckOptions& options_;
  CheckReport& report_;  // Its first check is device_count, unless it was interrupted before that.
  const bool is_on_gpus_ = options_.platform == AcceleratorPlatformName();
  RecordFile file_{options_.state, options_.sysroot};
  const NodeRecord earlier_ = file_.Load().value_or(NodeRecord());
  NodeWatch node_{options_, earlier_};
  std::vector<DeviceDescription> cards_;  // All that are visible.
  int installed_ = 0;
  std::vector<DeviceResults> results_;  // Of those that are checked.
};

}  // namespace

const DeviceLimits& NodeLimits(const CheckOptions& options,
                               const std::vector<DeviceResults>& all_results) {
  return all_results.empty() ? options.limits.everywhere : all_results.front().limits;
}

absl::Status RunChecks(const CheckOptions& options, CheckReport& report) {
  report.level = options.level;
  report.context.platform = options.platform;
  NodeCheck run(options, report);
  XLA_DEV_RETURN_IF_ERROR(run.TestDevices());
  XLA_DEV_RETURN_IF_ERROR(run.JudgeWithRecord());
  run.Finish();
  return absl::OkStatus();
}

}  // namespace xla_dev::check
