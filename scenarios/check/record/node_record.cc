#include "scenarios/check/record/node_record.h"

#include <algorithm>

#include <absl/time/clock.h>
#include <fmt/format.h>

namespace xla_dev::check {
namespace {

// The key of its own severity in a limits file, if it can have one.
std::string ErrorName(const Fault& event) {
  return event.xid == 0 ? "" : NameOf(event.check) + std::to_string(event.xid);
}

}  // namespace

void NodeRecord::EnterBoot(const std::string& id) {
  if (id.empty() || id == boot_id) return;
  std::erase_if(faults, [](const Fault& fault) {
    return KindOf(fault.check).retention != Retention::kUntilRetest;
  });
  std::erase_if(cards, [](const auto& entry) { return !entry.second.is_degraded; });
  std::erase_if(ports, [](const Port& port) { return !port.is_degraded; });
  *this = {.boot_id = id,
           .generation = generation,
           .cards = std::move(cards),
           .ports = std::move(ports),
           .faults = std::move(faults)};
}

NodeRecord::CounterChange NodeRecord::NoteCounter(const std::string& name, Counter now, double most,
                                                  double seconds) {
  Counter& earlier = counters.try_emplace(name, now).first->second;
  const bool was_reset = now.value < earlier.value;
  // Another check may have read the counter later than this one, and been quicker to save it.
  if (was_reset && now.time < earlier.time) return {};
  const double rise = was_reset ? now.value : now.value - earlier.value;
  const double elapsed = std::max(0.0, now.time - earlier.time);
  const bool is_excess = rise > (seconds > 0 ? most * std::max(1.0, elapsed / seconds) : most);
  // The earlier value stays for a whole period, so that frequent checks add their small rises up.
  if (is_excess || was_reset || elapsed >= seconds) earlier = now;
  return {is_excess ? rise : 0, was_reset};
}

void NodeRecord::Keep(Fault fault) {
  // These two keep the record small, whatever the node does.
  constexpr size_t kMostFaults = 300;
  constexpr size_t kLongestMessage = 1000;
  fault.message = fault.message.substr(0, kLongestMessage);
  fault.generation = generation;
  fault.date = static_cast<double>(absl::ToUnixSeconds(absl::Now()));
  if (const auto known = std::ranges::find(faults, fault.Id(), &Fault::Id); known != faults.end()) {
    fault.date = known->date;
    *known = std::move(fault);
  } else if (faults.size() < kMostFaults) {
    faults.push_back(std::move(fault));
  }
}

void NodeRecord::Accept(const std::string& part) {
  std::erase_if(ports, [&](const Port& port) { return port.adapter == part; });
  cards.erase(part);
}

CheckResult Recall(const Fault& fault) {
  return {.id = fault.check,
          .status = fault.status,
          .message = fmt::format("{}, on record since {} UTC", fault.message,
                                 FormatQuantity(Quantity::kDate, fault.date)),
          .advice = fault.advice,
          .remembered = true};
}

Events::Events(NodeRecord& record, const std::set<std::string>& repaired, double from)
    : record_(record), repaired_parts_(repaired), from_(from) {
  std::erase_if(record.faults, [&](const Fault& fault) {
    return repaired.contains(fault.part) && repaired_faults_.insert(fault.Id()).second;
  });
}

void Events::Add(Fault event, const Evidence& evidence) {
  constexpr size_t kMostRepaired = 2000;
  const std::string id = event.Id();
  // A failure that no check has shown yet is not the one that was repaired.
  const bool is_repaired = repaired_faults_.contains(id) || (repaired_parts_.contains(event.part) &&
                                                             event.status != CheckStatus::kFail);
  if (is_repaired && evidence.count > 0 && record_.repaired.size() < kMostRepaired)
    record_.repaired[id] = evidence;
  const auto earlier = record_.repaired.find(id);
  // A log that has lost its start has fewer lines of the event, and the same last one.
  const bool is_old = earlier != record_.repaired.end() && evidence.count > 0 &&
                      evidence.last_line == earlier->second.last_line &&
                      evidence.count <= earlier->second.count;
  if (is_old || is_repaired || (event.uptime >= 0 && event.uptime < from_)) return;
  if (event.status == CheckStatus::kFail) record_.Keep(event);
  seen_.insert_or_assign(id, std::move(event));
}

void Events::End(const std::function<bool(const Fault&)>& matches) {
  std::erase_if(record_.faults,
                [&](const Fault& fault) { return matches(fault) && !seen_.contains(fault.Id()); });
}

std::set<std::string> Events::PartsOf(Check check) const {
  std::set<std::string> parts;
  const auto add = [&](const Fault& event) {
    if (event.check == check && !taken_.contains({check, event.part})) parts.insert(event.part);
  };
  for (const auto& entry : seen_) add(entry.second);
  std::ranges::for_each(record_.faults, add);
  return parts;
}

void Events::Take(Check check, const std::string& part, const DeviceLimits& limits,
                  CheckFindings& findings) {
  if (!taken_.emplace(check, part).second) return;
  const auto is_wanted = [&](const Fault& event) {
    return event.check == check && event.part == part;
  };
  std::vector<Fault> events;
  for (auto entry = seen_.lower_bound(Fault{check, part}.Id());
       entry != seen_.end() && entry->second.part == part; ++entry) {
    if (is_wanted(entry->second)) events.push_back(entry->second);
  }
  for (const Fault& fault : record_.faults) {
    if (is_wanted(fault) && !seen_.contains(fault.Id())) events.push_back(fault);
  }
  // Xid 154 only follows the error that says what happened.
  std::ranges::stable_partition(events, [](const Fault& event) { return event.xid != 154; });

  for (const Fault& event : events) {
    CheckResult finding = seen_.contains(event.Id())
                              ? CheckResult{check, event.status, event.message, event.advice}
                              : Recall(event);
    finding.id = findings.check();
    finding.status = limits.Severity(check, ErrorName(event), event.status);
    if (finding.status != event.status) finding.message += kSeverityNote;
    if (check == Check::kXid && finding.status != CheckStatus::kPass) finding.value = event.xid;
    if (finding.status == CheckStatus::kFail) {
      if (event.status != CheckStatus::kFail && !finding.remembered) record_.Keep(event);
      finding.advice.next_step +=
          ". After a repair without a reboot, run xla-dev check --repaired " + part;
    }
    findings.Add(std::move(finding));
  }
}

void Events::TakeAll(Check check, const DeviceLimits& limits, CheckFindings& findings) {
  for (const std::string& part : PartsOf(check)) Take(check, part, limits, findings);
}

}  // namespace xla_dev::check
