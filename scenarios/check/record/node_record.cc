#include "scenarios/check/record/node_record.h"

#include <algorithm>

#include <absl/time/clock.h>

namespace xla_dev::check {

void NodeRecord::EnterBoot(const std::string& id) {
  if (id.empty() || id == boot_id) return;
  std::erase_if(faults, [](const Fault& fault) {
    return KindOf(fault.check).retention != Retention::kUntilRetest;
  });
  *this = {.boot_id = id, .generation = generation, .faults = std::move(faults)};
}

NodeRecord::CounterChange NodeRecord::NoteCounter(const std::string& name, Counter now, double most,
                                                  double seconds) {
  Counter& earlier = counters.try_emplace(name, now).first->second;
  const double rise = now.value - earlier.value;
  // Another check may have read the counter later than this one, and been quicker to save it.
  if (rise < 0 && now.time < earlier.time) return {};
  const double elapsed = std::max(0.0, now.time - earlier.time);
  const bool is_excess = rise > (seconds > 0 ? most * std::max(1.0, elapsed / seconds) : most);
  // The earlier value stays for a whole period, so that frequent checks add their small rises up.
  if (is_excess || rise < 0 || elapsed >= seconds) earlier = now;
  return {is_excess ? rise : 0, rise < 0};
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

void NodeRecord::Forget(const std::string& part) {
  std::erase_if(faults, [&](const Fault& fault) { return fault.part == part; });
  std::erase_if(ports, [&](const Port& port) { return port.adapter == part; });
  cards.erase(part);
}

}  // namespace xla_dev::check
