#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_set.h>

#include "reports/gate/comparison_report.h"
#include "reports/model/lists.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::gate {
namespace {

constexpr int64_t kMostShards = 10'000;

// Empty if both can be shards of one gate.
std::string_view WhatDiffers(const StoredComparison& one, const StoredComparison& other) {
  const auto commits = [](const GateSamples& samples) {
    return std::tie(samples.base.commit, samples.candidate.commit, samples.candidate.commit_note);
  };
  const GateSamples& a = one.samples;
  const GateSamples& b = other.samples;
  if (a.shard.count != b.shard.count) return "numbers of shards";
  if (commits(a) != commits(b)) return "commits";
  if (a.base.source != b.base.source || a.candidate.source != b.candidate.source) return "commands";
  if (a.shard.suite_size != b.shard.suite_size) return "numbers of benchmarks";
  return one.policy == other.policy ? "" : "policies or thresholds";
}

absl::Status CheckWhole(const std::vector<StoredComparison>& shards) {
  const StoredComparison& first = shards.front();
  std::vector<const StoredComparison*> by_number(first.samples.shard.count);
  for (const StoredComparison& one : shards) {
    if (one.samples.shard.count == 1) {
      return InvalidArgument(
          "{} is the report of a whole gate, which has both sides: give it to compare alone",
          Quote(one.file));
    }
    if (const std::string_view what = WhatDiffers(first, one); !what.empty()) {
      return InvalidArgument("{} and {} are not shards of one gate: they have different {}",
                             Quote(first.file), Quote(one.file), what);
    }
    if (const auto* twin = std::exchange(by_number[one.samples.shard.number - 1], &one)) {
      return InvalidArgument("{} and {} are both shard {}", Quote(twin->file), Quote(one.file),
                             one.samples.shard.number);
    }
  }
  const auto absent = std::ranges::find(by_number, nullptr);
  if (absent == by_number.end()) return absl::OkStatus();
  return InvalidArgument(
      "only {} of {} shards were given, and shard {} is not among them; compare needs them all",
      shards.size(), by_number.size(), absent - by_number.begin() + 1);
}

}  // namespace

absl::StatusOr<Shard> ParseShard(const std::string& text) {
  const std::vector<std::string> parts = Split(text, '/');
  const int64_t number = ParseCount(parts.front()).value_or(0);
  const int64_t count = ParseCount(parts.back()).value_or(0);
  if (parts.size() == 2 && number >= 1 && number <= count && count <= kMostShards)
    return Shard{static_cast<size_t>(number), static_cast<size_t>(count)};
  return InvalidArgument("{} is not I/N, with I from 1 to N and N at most {}", Quote(text),
                         kMostShards);
}

absl::StatusOr<StoredComparison> MergeShards(std::vector<StoredComparison> shards) {
  if (shards.size() == 1 && shards[0].samples.shard.count == 1) return std::move(shards[0]);
  XLA_DEV_RETURN_IF_ERROR(CheckWhole(shards));
  StoredComparison merged = std::move(shards.front());
  GateSamples& all = merged.samples;
  all.shard = {.suite_size = all.shard.suite_size};
  for (StoredComparison& shard : std::span(shards).subspan(1)) {
    GateSamples& part = shard.samples;
    all.interrupted = all.interrupted || part.interrupted;
    all.out_of_budget = all.out_of_budget || part.out_of_budget;
    all.stopped_at_failure = all.stopped_at_failure || part.stopped_at_failure;
    // A shard that ended before it had listed anything leaves no undecided benchmark to show it.
    if (part.benchmarks.empty() || all.benchmarks.empty()) all.interrupted = true;
    for (const Machine& machine : part.base.machines) all.base.AddMachine(machine);
    for (const Machine& machine : part.candidate.machines) all.candidate.AddMachine(machine);
    if (all.changed_files.empty()) all.changed_files = part.changed_files;
    for (const std::string& warning : part.warnings) AddOnce(all.warnings, warning);
    std::ranges::move(part.benchmarks, std::back_inserter(all.benchmarks));
  }
  absl::flat_hash_set<BenchmarkId> seen;
  for (const BenchmarkSamples& benchmark : all.benchmarks) {
    if (seen.insert(benchmark.id).second) continue;
    return InvalidArgument(
        "two shards ran {}, so they listed different benchmarks, and others may not have run",
        Quote(benchmark.id.name));
  }
  return merged;
}

}  // namespace xla_dev::gate
