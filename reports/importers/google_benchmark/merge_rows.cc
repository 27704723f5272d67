#include <algorithm>
#include <cmath>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "reports/importers/google_benchmark/readers.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// The nanoseconds in one `unit`, or 0 if it is not a unit of time.
double NanosPer(std::string_view unit) {
  // The first versions wrote no unit.
  if (unit.empty() || unit == "ns") return 1;
  if (unit == "us" || unit == "\u00b5s") return 1e3;
  if (unit == "ms") return 1e6;
  return unit == "s" ? 1e9 : 0;
}

bool IsComplexity(const RawRow& row) {
  if (row.is_complexity || row.aggregate == "BigO" || row.aggregate == "RMS") return true;
  // A real benchmark may have such a name, but then it has run.
  const bool named_so = row.name.ends_with("_BigO") || row.name.ends_with("_RMS");
  return named_so && row.run_type != "iteration" && row.sample.measured() &&
         row.sample.iterations == 0;
}

// Before 2019, and in CSV to this day, only its name marks an aggregate. Every benchmark with
// aggregates has a mean and a deviation, so "x_max" is one of x's unless it has those itself.
void MarkAggregates(std::deque<RawRow>& rows) {
  absl::flat_hash_set<std::string> marks;
  for (const RawRow& row : rows) {
    if (row.name.ends_with("_mean") || row.name.ends_with("_stddev")) marks.insert(row.name);
  }
  const auto has_aggregates = [&](const std::string& name) {
    return !marks.empty() && marks.contains(name + "_mean") && marks.contains(name + "_stddev");
  };
  for (RawRow& row : rows) {
    const size_t bar = row.name.rfind('_');
    if (bar == std::string::npos || row.run_type == "iteration") continue;
    const std::string stem = row.name.substr(0, bar);
    const bool is_aggregate =
        row.run_type == "aggregate" || !row.aggregate.empty() ||
        (row.sample.measured() && has_aggregates(stem) && !has_aggregates(row.name));
    if (!is_aggregate) continue;
    if (row.aggregate.empty()) row.aggregate = row.name.substr(bar + 1);
    row.name = row.run_name.empty() ? stem : row.run_name;
  }
}

// The rows of one benchmark.
struct RowGroup {
  BenchmarkId id;
  const RawRow* first;
  std::vector<RawRow*> repetitions;
  RawRow* mean = nullptr;
  RawRow* median = nullptr;
};

// Whether `row` belongs to the latest benchmark of its name, and not to a new one of that name.
bool Continues(const RowGroup& group, const RawRow& row, bool adjacent) {
  if (row.instance.first >= 0) return row.instance == group.first->instance;
  if (!row.aggregate.empty()) return row.aggregate != "mean" || group.mean == nullptr;
  if (row.repetition >= 0) return row.repetition > 0;
  const bool both_measured = row.sample.measured() && group.first->sample.measured();
  return adjacent && group.mean == nullptr &&
         (!both_measured || row.time_unit == group.first->time_unit);
}

std::vector<RowGroup> GroupRows(std::deque<RawRow>& rows) {
  std::vector<RowGroup> groups;
  absl::flat_hash_map<std::string, size_t> latest;
  const RawRow* previous = nullptr;
  for (RawRow& row : rows) {
    const auto [entry, unseen] = latest.try_emplace(row.name, groups.size());
    if (unseen || !Continues(groups[entry->second], row, previous->name == row.name)) {
      const int occurrence = unseen ? 1 : groups[entry->second].id.occurrence + 1;
      entry->second = groups.size();
      groups.push_back({{row.name, occurrence}, &row});
    }
    RowGroup& group = groups[entry->second];
    if (row.aggregate.empty() || !row.sample.measured()) group.repetitions.push_back(&row);
    if (row.aggregate == "mean") group.mean = &row;
    if (row.aggregate == "median") group.median = &row;
    previous = &row;
  }
  return groups;
}

absl::StatusOr<Sample> Merge(const RowGroup& group) {
  if (group.repetitions.empty()) {
    RawRow* const centre = group.median != nullptr ? group.median : group.mean;
    if (centre == nullptr) {
      return Sample{Sample::State::kFailed, "it has no repetition, mean or median"};
    }
    // An aggregate's iterations are the repetitions that did not fail.
    const auto succeeded = static_cast<double>(std::exchange(centre->sample.iterations, 0));
    if (succeeded > 0 && succeeded < centre->repetitions) {
      return Sample{Sample::State::kFailed,
                    fmt::format("{} of its {} repetitions failed", centre->repetitions - succeeded,
                                centre->repetitions)};
    }
    for (Figure& figure : centre->sample.figures) {
      const Figure* const mean =
          group.mean != nullptr ? group.mean->sample.Find(figure.name) : nullptr;
      if (mean != nullptr) figure.mean = mean->repetitions.front();
    }
    return std::move(centre->sample);
  }
  const auto state = [](const RawRow* row) { return row->sample.state; };
  RawRow* const worst = std::ranges::max(group.repetitions, {}, state);
  if (!worst->sample.measured()) return Sample{worst->sample.state, worst->sample.message};

  if (std::ranges::any_of(group.repetitions, &RawRow::lacks_unit))
    return InvalidArgument("{} has no time_unit", Quote(group.id.name));

  Sample merged = std::move(group.repetitions.front()->sample);
  for (const RawRow* row : std::span(group.repetitions).subspan(1)) {
    for (const Figure& figure : row->sample.figures) {
      auto column = std::ranges::find(merged.figures, figure.name, &Figure::name);
      if (column == merged.figures.end()) column = merged.figures.insert(column, {figure.name});
      column->repetitions.push_back(figure.repetitions.front());
    }
    if (merged.figures.size() > kMostFigures) {
      return InvalidArgument("{} has more than the limit, {} counters", Quote(row->name),
                             kMostFigures);
    }
  }
  return merged;
}

}  // namespace

void RawRow::SetNumber(std::string_view key, double value) {
  if (key == "family_index") {
    instance.first = value;
  } else if (key == "per_family_instance_index") {
    instance.second = value;
  } else if (key == "repetition_index") {
    repetition = value;
  } else if (key == "repetitions") {
    repetitions = value;
  } else if (key == "iterations") {
    sample.iterations = value >= 0 && value < 1e18 ? std::llround(value) : 0;
  } else if (key == "real_coefficient" || key == "cpu_coefficient") {
    is_complexity = true;
  } else if (key != "threads") {
    sample.figures.push_back({std::string(key), {value}});
  }
}

absl::Status RawRow::Finish() {
  if (name.empty()) return InvalidArgument("a benchmark has no name");
  if (sample.figures.size() > kMostFigures) {
    return InvalidArgument("{} has more than the limit, {} counters", Quote(name), kMostFigures);
  }
  is_complexity = IsComplexity(*this);
  if (is_complexity || !sample.measured()) return absl::OkStatus();
  if (sample.Find("real_time") == nullptr) {
    return InvalidArgument("{} has no real_time, so this is not Google Benchmark's format",
                           Quote(name));
  }
  const double scale = NanosPer(time_unit);
  if (scale == 0) {
    return InvalidArgument("{} has the time_unit {}, which is not ns, us, ms or s", Quote(name),
                           Quote(time_unit));
  }
  for (Figure& figure : sample.figures) {
    if (figure.name == "real_time" || figure.name == "cpu_time") figure.repetitions[0] *= scale;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::pair<BenchmarkId, Sample>>> MergeRows(std::deque<RawRow> rows) {
  std::erase_if(rows, [](const RawRow& row) { return row.is_complexity; });
  MarkAggregates(rows);
  std::vector<std::pair<BenchmarkId, Sample>> samples;
  for (RowGroup& group : GroupRows(rows)) {
    XLA_DEV_ASSIGN_OR_RETURN(Sample sample, Merge(group));
    samples.emplace_back(std::move(group.id), std::move(sample));
  }
  return samples;
}

}  // namespace xla_dev
