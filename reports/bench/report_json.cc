#include <algorithm>

#include "reports/bench/report.h"
#include "reports/formats/json.h"

namespace xla_dev::bench {
namespace {

Json RowJson(const Entry& entry, size_t family, const Row& row) {
  Json json = {{"name", row.name},
               {"family_index", family},
               {"per_family_instance_index", 0},
               {"run_name", entry.name},
               {"run_type", row.aggregate.empty() ? "iteration" : "aggregate"},
               {"repetitions", std::ranges::count(entry.rows, "", &Row::aggregate)},
               {"threads", 1}};
  if (row.aggregate.empty()) {
    json["repetition_index"] = row.repetition_index;
  } else {
    json["aggregate_name"] = row.aggregate;
    json["aggregate_unit"] = row.aggregate == "cv" ? "percentage" : "time";
  }
  if (entry.error) {
    json["error_occurred"] = true;
    json["error_message"] = *entry.error;
  }
  json["iterations"] = row.iterations;
  json["real_time"] = row.figures.at("real_time");
  json["cpu_time"] = row.figures.at("cpu_time");
  // Google Benchmark's compare.py needs a time in every row, and would take this 0 for a gain of
  // 100%. It pairs no rows of different units.
  json["time_unit"] = entry.error ? "s" : "ns";
  for (const auto& [name, value] : row.figures) json[name] = value;
  json["samples"] = row.samples;
  json["batch"] = row.batch;
  json["scenario"] = entry.scenario;
  json["device"] = entry.device;
  json["clock"] = "host";
  json["verified"] = entry.IsVerified();
  json["params"] = ToJson(entry.params);
  return json;
}

Json TimelineJson(const Timeline& timeline) {
  Json spans = Json::array();
  for (const Timeline::Span& span : timeline.spans) {
    spans.push_back({{"stream", span.stream},
                     {"kind", span.kind},
                     {"start_ns", span.start},
                     {"end_ns", span.end}});
  }
  return {{"name", timeline.name}, {"spans", spans}};
}

Json FindingJson(const Finding& finding) {
  Json json = {{"scenario", finding.scenario}, {"device", finding.device}, {"text", finding.text}};
  if (const std::optional<Ratio>& ratio = finding.ratio) {
    json.update({{"ratio", ratio->estimate},
                 {"low", ratio->low},
                 {"high", ratio->high},
                 {"pairs", ratio->pairs}});
  }
  if (finding.engine != EngineKind::kRuntime) json[kRuntimeParam] = NamesOf(finding.engine).word;
  if (finding.unsettled) json["unsettled"] = true;
  json["values"] = ToJson(finding.values);
  if (finding.is_answer) json.update({{"answer", true}, {"advice", finding.advice}});
  return json;
}

Json TableJson(const TableLayout& table) {
  Json json = {{"params", Json::array()},
               {"figures", Json::array()},
               {"shows_throughput", table.shows_throughput},
               {"speed_header", table.speed_header},
               {"speed_as_share", table.speed_as_share},
               {"caption", table.caption},
               {"question", table.question}};
  for (const std::string& name : table.params) {
    if (!table.param_quantities.contains(name)) continue;
    json["params"].push_back(
        {{"name", name}, {"quantity", NameOf(table.param_quantities.at(name))}});
  }
  for (const TableLayout::Column& column : table.figures) {
    json["figures"].push_back({{"header", column.header},
                               {"name", column.figure},
                               {"quantity", NameOf(column.quantity)}});
  }
  return json;
}

TableLayout TableFrom(const Json& json) {
  const auto quantity = [](const Json& column) {
    return EnumIn(column, "quantity", Quantity::kDate).value_or(Quantity::kNone);
  };
  TableLayout table{.shows_throughput = json.at("shows_throughput"),
                    .speed_header = json.at("speed_header"),
                    .speed_as_share = json.at("speed_as_share"),
                    .caption = json.at("caption"),
                    .question = json.value("question", "")};
  for (const Json& param : ListOf(json.at("params"))) {
    table.param_quantities[table.params.emplace_back(param.at("name"))] = quantity(param);
  }
  for (const Json& column : ListOf(json.at("figures"))) {
    table.figures.push_back({column.at("header"), column.at("name"), quantity(column)});
  }
  return table;
}

Row RowFrom(const Json& json) {
  Row row{.name = json.at("name"),
          .aggregate = json.value("aggregate_name", ""),
          .iterations = json.at("iterations")};
  for (const auto& item : json.items()) {
    if (item.value().is_number()) row.figures[item.key()] = item.value();
  }
  row.figures["real_time"] = json.at("real_time");
  for (const char* key : {"family_index", "per_family_instance_index", "repetitions", "threads",
                          "repetition_index", "iterations", "samples", "batch", "device"}) {
    row.figures.erase(key);
  }
  return row;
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

std::string RenderJson(const Report& report) {
  Json json = {{"context", ToJson(report.context, "bench")}};
  for (const char* list :
       {"benchmarks", "summaries", "skipped", "findings", "notes", "timelines"}) {
    json[list] = Json::array();
  }
  for (size_t family = 0; family < report.entries.size(); ++family) {
    const Entry& entry = report.entries[family];
    for (const Row& row : entry.rows) json["benchmarks"].push_back(RowJson(entry, family, row));
    if (entry.error) continue;
    json["summaries"].emplace_back(Json{{"name", entry.name}}).update(ToJson(entry.summary));
  }
  for (const Timeline& one : report.timelines) json["timelines"].push_back(TimelineJson(one));
  for (const Skipped& one : report.skipped) {
    json["skipped"].push_back({{"name", one.name}, {"reason", one.reason}});
  }
  for (const Finding& one : report.findings) {
    json[one.ratio ? "findings" : "notes"].push_back(FindingJson(one));
  }
  json["warnings"] = report.warnings;
  for (const auto& [scenario, table] : report.tables) json["tables"][scenario] = TableJson(table);
  return DumpJson(json);
}

Report ReportFrom(const Json& json) {
  Report report{.context = ContextFrom(json.at("context")), .warnings = json.at("warnings")};
  for (const char* list : {"findings", "notes"}) {
    for (const Json& one : ListOf(json.at(list))) {
      Finding& finding =
          report.findings.emplace_back(Finding{.text = one.at("text"),
                                               .is_answer = one.value("answer", false),
                                               .advice = one.value("advice", ""),
                                               .scenario = one.at("scenario"),
                                               .device = one.at("device"),
                                               .engine = EngineOfWord(one.value(kRuntimeParam, "")),
                                               .unsettled = one.value("unsettled", false)});
      if (one.contains("ratio"))
        finding.ratio = Ratio{one["ratio"], one.value("low", 0.0), one.value("high", 0.0)};
    }
  }
  std::map<std::string, size_t> places;
  for (const Json& row : ListOf(json.at("benchmarks"))) {
    const auto [place, is_new] = places.emplace(row.at("run_name"), report.entries.size());
    if (is_new) {
      report.entries.push_back(
          {place->first, row.at("scenario"), row.value("device", 0), FactsFrom(row.at("params"))});
    }
    Entry& entry = report.entries[place->second];
    if (row.value("error_occurred", false)) entry.error = row.value("error_message", "");
    entry.rows.push_back(RowFrom(row));
  }
  for (const Json& summary : ListOf(json.at("summaries"))) {
    const auto place = places.find(summary.at("name"));
    if (place != places.end()) report.entries[place->second].summary = FactsFrom(summary);
  }
  for (const Json& one : ListOf(json.at("skipped"))) {
    report.skipped.push_back({one.at("name"), one.at("reason")});
  }
  if (json.contains("timelines")) {
    for (const Json& one : ListOf(json["timelines"])) report.timelines.push_back(TimelineFrom(one));
  }
  if (json.contains("tables")) {
    for (const auto& table : json["tables"].items())
      report.tables[table.key()] = TableFrom(table.value());
  }
  return report;
}

}  // namespace xla_dev::bench
