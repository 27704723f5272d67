#include <algorithm>
#include <map>

#include <absl/container/flat_hash_map.h>

#include "xla_dev/base/status.h"
#include "xla_dev/compiler/emit_steps.h"

namespace xla_dev::compiler {
namespace {

// For each buffer of a kind, by place: the steps that touch it, in order.
using StepsByPlace = absl::flat_hash_map<size_t, std::vector<size_t>>;

StepsByPlace FindSteps(const Schedule& schedule, Buffer::Kind kind) {
  StepsByPlace steps;
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    for (const Buffer& buffer : schedule.steps[i].buffers) {
      if (buffer.kind == kind) steps[buffer.place].push_back(i);
    }
  }
  return steps;
}

// Room that buffers take turns in.
class Slots {
 public:
  // The smallest free slot that is large enough, or else the largest, which grows.
  size_t Take(size_t bytes) {
    if (free_.empty()) {
      sizes_.push_back(0);
      Release(sizes_.size() - 1);
    }
    auto chosen = free_.lower_bound(bytes);
    if (chosen == free_.end()) --chosen;
    const size_t slot = free_.extract(chosen).mapped();
    sizes_[slot] = std::max(sizes_[slot], bytes);
    return slot;
  }

  void Release(size_t slot) { free_.emplace(sizes_[slot], slot); }
  const std::vector<size_t>& sizes() const { return sizes_; }

 private:
  std::vector<size_t> sizes_;
  std::multimap<size_t, size_t> free_;
};

// Whether each element of the parameter is only read at the index that overwrites it.
bool ReadsWhereItWrites(const Step& step, Alias alias) {
  const Loop* const loop = std::get_if<Loop>(&step.work);
  if (loop == nullptr) return false;
  const auto is = [&](const Access& access, Buffer::Kind kind, size_t place) {
    return step.buffers[access.buffer].kind == kind && step.buffers[access.buffer].place == place;
  };
  // Any other store to the result is to elements that no load at this one's positions reads.
  const Store& store = *std::ranges::find_if(loop->stores, [&](const Store& one) {
    return is(one.access, Buffer::Kind::kResult, alias.result);
  });
  // Every thread of a row reads the row's value, and one of them stores it.
  if (store.level != Level::kElement) return false;
  const int width = ByteWidth(loop->operations[store.value].type);
  return std::ranges::all_of(loop->operations, [&](const Operation& load) {
    return load.kind != Operation::Kind::kLoad ||
           !is(load.access, Buffer::Kind::kParameter, alias.parameter) ||
           (load.access.positions == store.access.positions && ByteWidth(load.type) == width);
  });
}

}  // namespace

absl::Status PlanScratch(Schedule& schedule) {
  const StepsByPlace steps = FindSteps(schedule, Buffer::Kind::kScratch);
  Slots slots;
  absl::flat_hash_map<size_t, size_t> slot_of;
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    std::vector<size_t> finished;
    for (const Buffer& buffer : schedule.steps[i].buffers) {
      if (buffer.kind != Buffer::Kind::kScratch) continue;
      if (steps.at(buffer.place).front() == i) slot_of[buffer.place] = slots.Take(buffer.bytes);
      if (steps.at(buffer.place).back() == i) finished.push_back(slot_of[buffer.place]);
    }
    for (const size_t slot : finished) slots.Release(slot);
  }

  std::vector<size_t> offsets;
  for (const size_t size : slots.sizes()) {
    offsets.push_back(schedule.scratch_bytes);
    schedule.scratch_bytes += Aligned(size);
    if (schedule.scratch_bytes > INT64_MAX / 2) {
      return ResourceExhausted("no memory could hold its intermediate values");
    }
  }
  for (Step& step : schedule.steps) {
    for (Buffer& buffer : step.buffers) {
      if (buffer.kind == Buffer::Kind::kScratch) buffer.place = offsets[slot_of[buffer.place]];
    }
  }
  return absl::OkStatus();
}

void GrantAliases(Schedule& schedule, std::span<const Alias> wishes) {
  StepsByPlace readers = FindSteps(schedule, Buffer::Kind::kParameter);
  StepsByPlace users = FindSteps(schedule, Buffer::Kind::kResult);
  for (const Alias alias : wishes) {
    const std::vector<size_t>& reads = readers[alias.parameter];
    if (users[alias.result].empty()) continue;
    const size_t first_write = users[alias.result].front();
    if (reads.empty() || reads.back() < first_write ||
        (reads.back() == first_write && ReadsWhereItWrites(schedule.steps[first_write], alias))) {
      schedule.aliases.push_back(alias);
    }
  }
}

}  // namespace xla_dev::compiler
