#include "reports/bench/read_bench.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "reports/formats/json.h"

namespace xla_dev {
namespace {

std::map<std::string, double> FiguresIn(const Json& object) {
  std::map<std::string, double> figures;
  for (const auto& item : object.items()) {
    if (item.value().is_number()) figures[item.key()] = item.value();
  }
  return figures;
}

Row RowFrom(const Json& json) {
  Row row{.name = json.at("name"),
          .aggregate = json.value("aggregate_name", ""),
          .iterations = json.at("iterations"),
          .figures = FiguresIn(json)};
  row.figures["real_time"] = json.at("real_time");
  for (const char* key : {"family_index", "per_family_instance_index", "repetitions", "threads",
                          "repetition_index", "iterations", "samples", "batch", "device"}) {
    row.figures.erase(key);
  }
  return row;
}

std::vector<Finding> FindingsFrom(const Json& list) {
  std::vector<Finding> findings;
  for (const Json& json : ListOf(list)) {
    findings.push_back(
        {.text = json.at("text"), .scenario = json.at("scenario"), .device = json.at("device")});
  }
  return findings;
}

Timeline TimelineFrom(const Json& json) {
  Timeline timeline{json.at("name")};
  for (const Json& span : ListOf(json.at("spans"))) {
    timeline.spans.push_back({.stream = span.at("stream"),
                              .kind = span.at("kind"),
                              .start = span.at("start_ns"),
                              .end = span.at("end_ns")});
  }
  return timeline;
}

}  // namespace

BenchRecord BenchRecordFrom(const Json& json) {
  BenchRecord record{.context = ContextFrom(json.at("context")),
                     .findings = FindingsFrom(json.at("findings")),
                     .notes = FindingsFrom(json.at("notes")),
                     .warnings = json.at("warnings")};
  std::map<std::string, size_t> places;
  for (const Json& row : ListOf(json.at("benchmarks"))) {
    const auto [place, is_new] = places.emplace(row.at("run_name"), record.entries.size());
    if (is_new) {
      record.entries.push_back({place->first, row.at("scenario"), FactsFrom(row.at("params"))});
    }
    BenchRecord::Entry& entry = record.entries[place->second];
    if (row.value("error_occurred", false)) entry.error = row.value("error_message", "");
    entry.rows.push_back(RowFrom(row));
  }
  for (const Json& summary : ListOf(json.at("summaries"))) {
    const auto place = places.find(summary.at("name"));
    if (place != places.end()) record.entries[place->second].summary = FiguresIn(summary);
  }
  for (const Json& one : ListOf(json.at("skipped"))) {
    record.skipped.push_back({one.at("name"), one.at("reason")});
  }
  if (json.contains("timelines")) {
    for (const Json& one : ListOf(json["timelines"])) record.timelines.push_back(TimelineFrom(one));
  }
  return record;
}

BenchRecord BenchRecordFrom(const StoredRun& run) {
  BenchRecord record{.context = {.date = run.date, .host_name = run.host, .complete = true}};
  // The library does not name the CPU, but its caches tell one model from another.
  if (run.machine.contains(kCachesFact))
    record.context.host.emplace_back("cpu", "caches of " + run.machine.at(kCachesFact) + " B");
  if (run.machine.contains(kCoresFact))
    record.context.host.emplace_back("cores", run.machine.at(kCoresFact));
  for (const auto& [id, sample] : run.samples) {
    if (sample.state == Sample::State::kSkipped) {
      record.skipped.push_back({id.Label(), sample.message});
      continue;
    }
    BenchRecord::Entry& entry = record.entries.emplace_back(BenchRecord::Entry{id.Label()});
    if (!sample.measured()) entry.error = sample.message;
    for (const Figure& figure : sample.figures) {
      entry.rows.resize(std::max(entry.rows.size(), figure.repetitions.size()),
                        {.name = entry.name, .iterations = sample.iterations});
      for (size_t i = 0; i < figure.repetitions.size(); ++i) {
        const double value = figure.repetitions[i];
        if (std::isfinite(value)) entry.rows[i].figures[figure.name] = value;
      }
    }
  }
  return record;
}

}  // namespace xla_dev
