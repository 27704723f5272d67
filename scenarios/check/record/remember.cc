#include "scenarios/check/record/remember.h"

#include <algorithm>

#include "scenarios/check/device/card_models.h"
#include "scenarios/check/record/node_record.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

// Each part of the node, by each name that an operator may know it by.
std::multimap<std::string, std::string> PartsByName(const std::vector<DeviceDescription>& cards,
                                                    const NodeFiles& files,
                                                    const NodeRecord& record) {
  std::multimap<std::string, std::string> parts;
  const auto add = [&](const std::string& part, const std::vector<std::string>& other_names = {}) {
    if (part.empty()) return;
    parts.emplace(Lowercase(part), part);
    for (const std::string& name : other_names) {
      if (!name.empty()) parts.emplace(Lowercase(name), part);
    }
  };
  const auto add_port = [&](const std::string& adapter, const std::string& number,
                            const std::string& address) {
    add(adapter,
        {address, adapter + ":" + number, adapter + "/" + number, adapter + " port " + number});
  };
  for (const char* part : {kHostPart, kNetworkPart, kRecordPart}) add(part);
  for (const DeviceDescription& card : cards)
    add(card.pci_address, {fmt::format("cuda:{}", card.ordinal), card.uuid, card.serial});
  for (const PortFiles& port : files.ports) add_port(port.adapter, port.number, port.address);
  for (const NodeRecord::Port& port : record.ports)
    add_port(port.adapter, port.number, port.address);
  for (const SystemFolder& device : files.pci_devices) add(device.name);
  for (const SystemFolder& controller : files.memory_controllers) add(controller.name);
  for (const LogEvent& event : files.log.events) add(event.address);
  for (const auto& entry : record.cards) add(entry.first);
  for (const Fault& fault : record.faults) add(fault.part, {fault.uuid, fault.serial});
  return parts;
}

// Gives whether the gauge is below its best.
bool FailIfFewer(Check check, Gauge gauge, const char* what, double& best, DeviceResults& results) {
  if (!results.Knows(gauge) || !results.checks.contains(check)) return false;
  const double now = results.log(gauge).most;
  best = std::max(best, now);
  CheckResult& result = results.checks.at(check);
  if (now == best || result.status == CheckStatus::kFail) return now < best;
  results.Add({.id = check,
               .status = CheckStatus::kFail,
               .message = fmt::format("it has {} {}, and had {} earlier", now, what, best),
               .advice = {"the link has retrained at a lower speed or width",
                          "reseat the card; if it is by design, run xla-dev check --accept " +
                              results.device.pci_address},
               .value = now});
  return true;
}

// Gives nothing if the identities cannot be compared. A serial number comes first, since the parts
// of a GPU have UUIDs of their own.
std::optional<bool> IsOfCard(const Fault& fault, const DeviceDescription& card) {
  if (!fault.serial.empty() && !card.serial.empty()) return fault.serial == card.serial;
  if (fault.uuid.empty() || card.uuid.empty()) return std::nullopt;
  if (fault.uuid == card.uuid) return true;
  return fault.serial.empty() && card.serial.empty() ? std::optional(false) : std::nullopt;
}

// A fault follows its card to another slot. Once the card is replaced, a fault that takes a retest
// waits under the card's UUID, in case the card comes back.
void FollowCards(const std::vector<DeviceResults>& all_results, NodeRecord& record) {
  for (Fault& fault : record.faults) {
    const auto slot = std::ranges::find(
        all_results, fault.part, [](const DeviceResults& one) { return one.device.pci_address; });
    if (slot != all_results.end() && IsOfCard(fault, slot->device).value_or(true)) continue;
    const auto moved = std::ranges::find_if(all_results, [&](const DeviceResults& one) {
      return IsOfCard(fault, one.device).value_or(false);
    });
    if (moved != all_results.end()) {
      fault.part = moved->device.pci_address;
    } else if (slot != all_results.end()) {
      fault.part = KindOf(fault.check).retention == Retention::kUntilRetest ? fault.uuid : "";
    }
  }
  std::erase_if(record.faults, [](const Fault& fault) { return fault.part.empty(); });
}

class FaultKeeper {
 public:
  FaultKeeper(const CheckOptions& options, const std::vector<DeviceResults>& all_results,
              CheckReport& report)
      : options_(options), all_results_(all_results), report_(report) {}

  // Nothing for a result that the record does not keep.
  std::optional<Fault> FaultOf(const CheckResult& result) const {
    const Retention retention = result.kind().retention;
    if (retention != Retention::kWhileSeen && retention != Retention::kUntilRetest)
      return std::nullopt;
    Fault fault{.check = result.id,
                .part = result.id == Check::kNetwork ? kNetworkPart : kHostPart,
                .kind = options_.platform,
                .message = result.message,
                .advice = result.advice,
                .retest = {options_.platform}};
    if (options_.has_only_program() && result.device) {
      fault.kind += fmt::format(":{}", *result.device);  // XLA gives a device no other identity.
    } else if (const DeviceResults* const results = Find(result.device);
               results != nullptr && !results->device.runs_on_host) {
      if (results->device.pci_address.empty()) return std::nullopt;
      fault.part = results->device.pci_address;
      fault.serial = results->device.serial;
      fault.uuid = results->device.uuid;
    }
    if (retention == Retention::kWhileSeen) return fault;

    // What a sensor shows depends on the load, so it takes the level that it was seen at.
    const int level = result.kind().level;
    fault.retest.level = level == kPassiveLevel ? options_.level : level;
    if (fault.retest.level == 3) fault.retest.duration = options_.duration;
    if (result.id == Check::kMemoryPattern)
      fault.retest.memory_share = options_.memory_share.value_or(
          fault.part == kHostPart ? kSharedMemoryShare : kUsualMemoryShare);
    if (result.id == Check::kPeer || result.id == Check::kAllReduce)
      fault.retest.devices = static_cast<int>(all_results_.size());
    if (!result.replay.program.empty()) {
      fault.digests = result.replay.digests;
      // A device that is always wrong in the same way shows that only beside two others.
      fault.retest = {options_.platform,
                      1,
                      options_.replay->duration,
                      0,
                      static_cast<int>(std::min<int64_t>(result.replay.sets, 3)),
                      result.replay.program};
    }
    if (result.source == kLimitsSource || result.id == Check::kNetwork)
      fault.floor = result.expected;
    return fault;
  }

  // Gives whether this check has disproved `fault`, and otherwise shows it where it belongs.
  bool Settle(const Fault& fault, bool is_newer) {
    const bool is_state = KindOf(fault.check).retention == Retention::kWhileSeen;
    const auto result = std::ranges::find_if(report_.checks, [&](const CheckResult& one) {
      const std::optional<Fault> own = one.id == fault.check ? FaultOf(one) : std::nullopt;
      return own && own->Id() == fault.Id();
    });
    if (result == report_.checks.end()) {
      if (!is_state) Show(fault, nullptr);
      return false;
    }
    if (result->status == CheckStatus::kFail) return false;
    const bool is_unknown = result->status == CheckStatus::kSkip && result->applies;
    const bool disproves =
        is_state ? !is_unknown : report_.context.complete && Disproves(*result, fault);
    if (!disproves) Show(fault, &*result);
    return disproves && !is_newer;
  }

 private:
  const DeviceResults* Find(std::optional<int> ordinal) const {
    const auto found = std::ranges::find(
        all_results_, ordinal, [](const DeviceResults& one) { return one.device.ordinal; });
    return found == all_results_.end() ? nullptr : &*found;
  }

  bool Disproves(const CheckResult& result, const Fault& fault) const {
    if (result.unsettled || !FaultOf(result)->retest.Covers(fault.retest)) return false;
    if (!fault.digests.empty() && result.replay.digests == fault.digests) return false;
    if (!fault.floor || result.source == kLimitsSource) return result.status != CheckStatus::kSkip;
    return result.value && result.kind().Meets(*result.value, *fault.floor);
  }

  // In place of this check's own `result`, if it has one.
  void Show(const Fault& fault, CheckResult* result) {
    const auto card = std::ranges::find(
        all_results_, fault.part, [](const DeviceResults& one) { return one.device.pci_address; });
    const bool is_of_node = fault.part == kHostPart || fault.part == kNetworkPart;
    if (fault.part == fault.uuid) return;
    if (card == all_results_.end() && !is_of_node) {
      report_.not_tested.push_back(
          fmt::format("the card at {}, whose {} has failed", fault.part, NameOf(fault.check)));
      return;
    }
    CheckResult shown = Recall(fault);
    shown.device = result != nullptr ? result->device
                   : is_of_node      ? std::nullopt
                                     : std::optional(card->device.ordinal);
    if (KindOf(fault.check).retention == Retention::kUntilRetest)
      shown.advice.next_step +=
          fmt::format(". Then check again with {}, or run xla-dev check --repaired {}",
                      RetestFlags(fault), fault.part);
    (is_of_node ? NodeLimits(options_, all_results_) : card->limits).ApplyTo(shown);
    if (result == nullptr) {
      report_.checks.push_back(std::move(shown));
    } else if (shown.status > result->status) {
      *result = std::move(shown);
    }
  }

  static std::string RetestFlags(const Fault& fault) {
    const Thoroughness& retest = fault.retest;
    std::string flags =
        retest.level == kPassiveLevel ? "--passive" : fmt::format("--level {}", retest.level);
    if (!retest.program.empty())
      flags = retest.devices > 1 ? "the same --program on the same devices" : "the same --program";
    if (retest.platform == "host") flags += " --platform host";
    if (retest.duration > 0) flags += " --duration " + SpellDuration(retest.duration);
    if (retest.memory_share > 0)
      flags += fmt::format(" --memory-share {:g}%", 100 * retest.memory_share);
    if (fault.check == Check::kNetwork) flags += " --network";
    if (fault.floor)
      flags += " to reach " + FormatQuantity(KindOf(fault.check).quantity, *fault.floor);
    return flags;
  }

  const CheckOptions& options_;
  const std::vector<DeviceResults>& all_results_;
  CheckReport& report_;
};

}  // namespace

absl::StatusOr<std::set<std::string>> FindParts(const std::vector<std::string>& words,
                                                const std::vector<DeviceDescription>& cards,
                                                const NodeFiles& files, const NodeRecord& record) {
  std::set<std::string> found;
  if (words.empty()) return found;
  const std::multimap<std::string, std::string> parts = PartsByName(cards, files, record);
  for (const std::string& word : words) {
    std::set<std::string> names;
    for (const auto& [name, part] : parts) {
      if (name != Lowercase(Trim(word)) && !SameAddress(word, name)) continue;
      names.insert(name);
      found.insert(part);
    }
    if (names.size() > 1)
      return InvalidArgument("the part {} fits {}; give the whole address", Quote(word),
                             Join(std::vector(names.begin(), names.end()), " and "));
    if (!names.empty()) continue;
    std::set<std::string> faulty;
    for (const Fault& fault : record.faults) faulty.insert(fault.part);
    return InvalidArgument(
        "the node has no part {}. Name a part such as cuda:1, a PCI address, mlx5_0 or host. {}",
        Quote(word),
        faulty.empty() ? "No fault is on record"
                       : "These have faults on record: " +
                             Join(std::vector(faulty.begin(), faulty.end()), ", "));
  }
  return found;
}

void CompareCards(const std::vector<DeviceDescription>& cards, int installed, NodeRecord& record,
                  CheckResult& count, std::vector<DeviceResults>& all_results) {
  for (const DeviceDescription& card : cards) {
    if (!card.pci_address.empty()) record.cards[card.pci_address].name = card.name;
  }
  for (DeviceResults& results : all_results) {
    if (!record.cards.contains(results.device.pci_address)) continue;
    NodeRecord::Card& best = record.cards.at(results.device.pci_address);
    best.is_degraded =
        FailIfFewer(Check::kNvlink, Gauge::kNvLinksUp, "NVLinks up", best.nvlinks, results);
    if (!ModelOf(results.device.name).IdlesLanes() && !results.Knows(Gauge::kC2cLinks))
      best.is_degraded |=
          FailIfFewer(Check::kLinkWidth, Gauge::kLinkWidth, "PCIe lanes", best.link_width, results);
  }

  // A card that is only hidden from this process still counts as installed.
  const bool hides_some = count.status == CheckStatus::kWarn && !count.unsettled;
  const bool is_unexplained = count.status != CheckStatus::kPass && !hides_some;
  const bool is_as_expected =
      count.source == kDeviceCountSource && count.status == CheckStatus::kPass;
  if (is_as_expected ||
      std::ssize(record.cards) <= (is_unexplained ? std::ssize(cards) : installed))
    return;
  std::vector<std::string> gone;
  for (auto& [address, card] : record.cards) {
    if (std::ranges::count(cards, address, &DeviceDescription::pci_address) > 0) continue;
    gone.push_back(address);
    card.is_degraded = true;
  }
  const std::string story = fmt::format("the node had {} earlier, and has lost {}",
                                        FormatCount(record.cards.size(), "GPU"), Join(gone, ", "));
  if (count.status == CheckStatus::kFail) {
    count.message += "; " + story;
    return;
  }
  count = {.id = Check::kDeviceCount,
           .status = CheckStatus::kFail,
           .message = story,
           .advice = {"a card has fallen off the bus, or the driver has stopped using it",
                      "look for Xid 79 in dmesg, and restart the machine. If the card was taken "
                      "away on purpose, run xla-dev check --accept " +
                          gone.front()},
           .value = count.value};
}

void RememberFaults(const CheckOptions& options, const std::vector<DeviceResults>& all_results,
                    int64_t first_generation, NodeRecord& record, CheckReport& report) {
  FollowCards(all_results, record);
  FaultKeeper keeper(options, all_results, report);
  for (const CheckResult& result : report.checks) {
    if (result.status != CheckStatus::kFail || result.circumstantial) continue;
    std::optional<Fault> fault = keeper.FaultOf(result);
    if (!fault) continue;
    // What a passive check saw under a job's load, it cannot disprove on an idle card.
    if (result.kind().retention == Retention::kUntilRetest && fault->retest.level == kPassiveLevel)
      fault->retest.level = 3;
    // A fault that comes again must not become easier to clear by a lower floor.
    const auto known = std::ranges::find(record.faults, fault->Id(), &Fault::Id);
    if (known != record.faults.end() && result.id == Check::kNetwork)
      fault->floor = std::max(fault->floor, known->floor);
    record.Keep(*std::move(fault));
  }
  std::erase_if(record.faults, [&](const Fault& fault) {
    return KindOf(fault.check).retention != Retention::kUntilReboot &&
           keeper.Settle(fault, fault.generation > first_generation);
  });
}

}  // namespace xla_dev::check
