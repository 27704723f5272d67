#include "reports/bench/case_result.h"

namespace xla_dev {

Histogram CaseResult::Latencies() const {
  Histogram all;
  for (const Repetition& repetition : repetitions) all.Merge(repetition.latencies);
  return all;
}

std::vector<double> CaseResult::TurnTimes() const {
  std::vector<double> all;
  for (const Repetition& repetition : repetitions) {
    all.insert(all.end(), repetition.turn_ns.begin(), repetition.turn_ns.end());
  }
  return all;
}

std::vector<double> CaseResult::Notes(const std::string& note) const {
  std::vector<double> all;
  for (const Repetition& repetition : repetitions) {
    const auto found = repetition.notes.find(note);
    if (found != repetition.notes.end()) {
      all.insert(all.end(), found->second.begin(), found->second.end());
    }
  }
  return all;
}

double CaseResult::Time() const {
  std::vector<double> times;
  times.reserve(repetitions.size());
  for (const Repetition& repetition : repetitions) {
    times.push_back(repetition.real_ns / static_cast<double>(repetition.iterations));
  }
  return Median(times);
}

}  // namespace xla_dev
