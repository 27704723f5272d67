#include <algorithm>
#include <array>
#include <map>

#include "xla_dev/compiler/emit_steps.h"

namespace xla_dev::compiler {
namespace {

constexpr size_t kMostLanes = 3;
// A step that touches less is over before another stream could be told to start it.
constexpr size_t kFewestBytesToFork = size_t{1} << 20;
constexpr int64_t kNone = -1;

// One step for each lane, and so all before it there.
struct Frontier : std::array<int64_t, kMostLanes> {
  Frontier() { fill(kNone); }
  void Include(const Frontier& other) {
    std::ranges::transform(*this, other, begin(), std::ranges::max);
  }
};

class LaneAssigner {
 public:
  explicit LaneAssigner(Schedule& schedule) : schedule_(schedule) {
    for (const Alias alias : schedule.aliases) parameter_of_[alias.result] = alias.parameter;
  }

  void Assign(int64_t number) {
    Step& step = schedule_.steps[number];
    Frontier needs;
    size_t bytes = 0;
    for (const Buffer& buffer : step.buffers) {
      const History& history = HistoryOf(buffer);
      needs.Include(buffer.written ? history.touches : history.writes);
      bytes += buffer.bytes;
    }
    const size_t lane = step.lane = ChooseLane(needs, bytes);
    for (size_t other = 0; other < kMostLanes; ++other) {
      if (other == lane || needs[other] <= awaited_[lane][other]) continue;
      step.waits_for.push_back(awaited_[lane][other] = needs[other]);
      schedule_.steps[needs[other]].is_awaited = true;
    }
    for (const Buffer& buffer : step.buffers) {
      History& history = HistoryOf(buffer);
      history.touches[lane] = number;
      if (buffer.written) history.writes[lane] = number;
    }
    tails_[lane] = number;
    schedule_.lanes = std::max(schedule_.lanes, lane + 1);
  }

 private:
  struct History {
    Frontier writes;
    Frontier touches;
  };

  History& HistoryOf(const Buffer& buffer) {
    if (buffer.kind == Buffer::Kind::kResult && parameter_of_.contains(buffer.place)) {
      return histories_[{Buffer::Kind::kParameter, parameter_of_[buffer.place]}];
    }
    return histories_[{buffer.kind, buffer.place}];
  }

  // Behind what it needs last, unless other work is queued there and it is worth a lane of its own.
  size_t ChooseLane(const Frontier& needs, size_t bytes) const {
    const size_t latest = std::ranges::max_element(needs) - needs.begin();
    if (needs[latest] == tails_[latest] || bytes < kFewestBytesToFork) return latest;
    return std::ranges::min_element(tails_) - tails_.begin();
  }

  Schedule& schedule_;
  std::map<size_t, size_t> parameter_of_;
  std::map<std::pair<Buffer::Kind, size_t>, History> histories_;
  Frontier tails_;
  std::array<Frontier, kMostLanes> awaited_;
};

}  // namespace

void AssignLanes(Schedule& schedule) {
  LaneAssigner assigner(schedule);
  for (int64_t step = 0; step < std::ssize(schedule.steps); ++step) assigner.Assign(step);
}

}  // namespace xla_dev::compiler
