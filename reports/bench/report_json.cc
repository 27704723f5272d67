#include <algorithm>

#include "reports/bench/report.h"
#include "reports/formats/json_fields.h"

namespace xla_dev {

void DeclareFields(JsonFields& fields, Timeline::Span& span) {
  fields.Required("stream", span.stream);
  fields.Required("kind", span.kind);
  fields.Required("start_ns", span.start);
  fields.Required("end_ns", span.end);
}

void DeclareFields(JsonFields& fields, Timeline& timeline) {
  fields.Required("name", timeline.name);
  fields.Required("spans", timeline.spans);
}

}  // namespace xla_dev

namespace xla_dev::bench {

void DeclareFields(JsonFields& fields, Skipped& skipped) {
  fields.Required("name", skipped.name);
  fields.Required("reason", skipped.reason);
}

// A finding with a ratio is in the list `findings`, and one without is in `notes`.
void DeclareFields(JsonFields& fields, Finding& finding) {
  fields.Required("scenario", finding.scenario);
  fields.Required("device", finding.device);
  fields.Required("text", finding.text);
  if (finding.ratio) {
    fields.Required("ratio", finding.ratio->estimate);
    fields.AddedLater("low", finding.ratio->low);
    fields.AddedLater("high", finding.ratio->high);
    fields.Derived("pairs", finding.ratio->pairs);
  }
  std::string engine = NamesOf(finding.engine).word;
  fields.IfSet(kRuntimeParam, engine);
  if (fields.is_reading()) finding.engine = EngineOfWord(engine);
  fields.IfSet("unsettled", finding.unsettled);
  fields.Derived("values", ToJson(finding.values));
  fields.IfSet("answer", finding.is_answer);
  if (finding.is_answer) fields.AddedLater("advice", finding.advice);
}

// All but the columns.
void DeclareFields(JsonFields& fields, TableLayout& table) {
  fields.Required("shows_throughput", table.shows_throughput);
  fields.Required("speed_header", table.speed_header);
  fields.Required("speed_as_share", table.speed_as_share);
  fields.Required("caption", table.caption);
  fields.AddedLater("question", table.question);
}

// All but the entries, the findings and the tables, which have another shape in JSON.
void DeclareFields(JsonFields& fields, Report& report) {
  fields.Required("context", report.context);
  for (const char* list : {"benchmarks", "summaries", "findings", "notes"})
    fields.Derived(list, Json::array());
  fields.IfSet("explanation", report.explanation);
  fields.Required("skipped", report.skipped);
  fields.AddedLater("timelines", report.timelines);
  fields.Required("warnings", report.warnings);
}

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

Json TableJson(const TableLayout& table) {
  Json json = JsonFields::Write(table);
  for (const char* list : {"params", "figures"}) json[list] = Json::array();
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

absl::StatusOr<TableLayout> TableFrom(const Json& json) {
  // A later release may have more quantities, which are then shown as plain numbers.
  const auto quantity = [](const Json& column) {
    return EnumOfName("quantity", column.at("quantity"), Quantity::kDate).value_or(Quantity::kNone);
  };
  XLA_DEV_ASSIGN_OR_RETURN(TableLayout table, JsonFields::Read<TableLayout>(json));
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

}  // namespace

std::string RenderJson(const Report& report) {
  Json json = JsonFields::Write(report);
  for (size_t family = 0; family < report.entries.size(); ++family) {
    const Entry& entry = report.entries[family];
    for (const Row& row : entry.rows) json["benchmarks"].push_back(RowJson(entry, family, row));
    if (entry.error) continue;
    json["summaries"].emplace_back(Json{{"name", entry.name}}).update(ToJson(entry.summary));
  }
  for (const Finding& one : report.findings)
    json[one.ratio ? "findings" : "notes"].push_back(JsonFields::Write(one));
  for (const auto& [scenario, table] : report.tables) json["tables"][scenario] = TableJson(table);
  return DumpJson(json);
}

absl::StatusOr<Report> Report::FromJson(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(Report report, JsonFields::Read<Report>(json));
  for (const char* list : {"findings", "notes"}) {
    for (const Json& one : ListOf(json.at(list))) {
      const Finding blank{.ratio = one.contains("ratio") ? std::optional(Ratio()) : std::nullopt};
      XLA_DEV_ASSIGN_OR_RETURN(report.findings.emplace_back(), JsonFields::Read(one, blank));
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
  if (!json.contains("tables")) return report;
  for (const auto& table : json["tables"].items()) {
    XLA_DEV_ASSIGN_OR_RETURN(report.tables[table.key()], TableFrom(table.value()));
  }
  return report;
}

}  // namespace xla_dev::bench
