#include "reports/json_report.h"

#include <nlohmann/json.hpp>

#include "reports/rows.h"

namespace xla_dev {
namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& json) {
  // Arguments and file names need not be UTF-8.
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

Json ToJson(const Facts& facts) {
  Json json = Json::object();
  for (const auto& fact : facts) {
    std::visit([&](const auto& value) { json[fact.first] = value; }, fact.second);
  }
  return json;
}

Json ToJson(const std::vector<Facts>& list) {
  Json json = Json::array();
  for (const Facts& facts : list) json.push_back(ToJson(facts));
  return json;
}

Json ToJson(const Params& params) {
  Json json = Json::object();
  for (const Param& param : params.list) {
    json[param.name] = param.unit == Unit::kWord     ? Json(param.word)
                       : param.unit == Unit::kFactor ? Json(param.number)
                                                     : Json(param.integer());
  }
  return json;
}

Json ToJson(const RunContext& context) {
  Json caches = Json::array();
  for (const CpuCache& cache : context.caches) {
    caches.push_back({{"type", cache.type},
                      {"level", cache.level},
                      {"size", cache.size},
                      {"num_sharing", cache.num_sharing}});
  }
  return {{"date", context.date},
          {"host_name", context.host_name},
          {"executable", context.executable},
          {"num_cpus", context.num_cpus},
          {"mhz_per_cpu", std::lround(context.mhz_per_cpu)},
          {"cpu_scaling_enabled", context.cpu_scaling_enabled},
          {"caches", caches},
          {"load_avg", context.load_avg},
          {"library_build_type", context.optimised ? "release" : "debug"},
          {"xla_dev",
           {{"format", kReportFormat},
            {"kind", "bench"},
            {"version", context.version},
            {"build_type", context.build_type},
            {"command", context.command},
            {"platform", context.platform},
            {"devices", ToJson(context.devices)},
            {"host", ToJson(context.host)},
            {"settings", ToJson(context.settings)},
            {"complete", context.complete}}}};
}

void AddRatio(const Ratio& ratio, Json& json) {
  json["ratio"] = ratio.estimate;
  json["low"] = ratio.low;
  json["high"] = ratio.high;
  json["pairs"] = ratio.pairs;
}

Json RowJson(const CaseResult& result, size_t family, const Row& row) {
  Json json = {{"name", row.name},
               {"family_index", family},
               {"per_family_instance_index", 0},
               {"run_name", result.name},
               {"run_type", row.aggregate.empty() ? "iteration" : "aggregate"},
               {"repetitions", std::max<size_t>(result.repetitions.size(), 1)},
               {"threads", 1}};
  if (row.aggregate.empty()) {
    json["repetition_index"] = row.repetition_index;
  } else {
    json["aggregate_name"] = row.aggregate;
    json["aggregate_unit"] = row.aggregate == "cv" ? "percentage" : "time";
  }
  if (result.error) {
    json["error_occurred"] = true;
    json["error_message"] = *result.error;
  }
  json["iterations"] = row.iterations;
  json["real_time"] = row.figures.at("real_time");
  json["cpu_time"] = row.figures.at("cpu_time");
  json["time_unit"] = "ns";
  for (const auto& [name, value] : row.figures) json[name] = value;
  json["samples"] = row.samples;
  json["batch"] = row.batch;
  json["scenario"] = result.scenario;
  json["device"] = result.device;
  json["clock"] = "host";
  json["verified"] = !result.error;
  json["params"] = ToJson(result.params);
  return json;
}

Json SummaryJson(const CaseResult& result) {
  const Histogram latencies = result.Latencies();
  Json json = {{"name", result.name},
               {"samples", latencies.count},
               {"p50_ns", latencies.Percentile(50)},
               {"p90_ns", latencies.Percentile(90)},
               {"p99_ns", latencies.Percentile(99)},
               {"max_ns", latencies.max},
               {"noise", result.Noise()}};
  if (result.speed) {
    json["baseline"] = result.baseline;
    AddRatio(*result.speed, json);
  }
  return json;
}

Json ToJson(const Statement& statement) {
  Json json = {
      {"scenario", statement.scenario}, {"device", statement.device}, {"text", statement.text}};
  if (statement.ratio) AddRatio(*statement.ratio, json);
  json["values"] = ToJson(statement.values);
  return json;
}

}  // namespace

std::string RenderJson(const Report& report) {
  Json json = {{"context", ToJson(report.context)}};
  for (const char* list : {"benchmarks", "summaries", "skipped", "findings", "notes"}) {
    json[list] = Json::array();
  }
  for (size_t family = 0; family < report.cases.size(); ++family) {
    const CaseResult& result = report.cases[family];
    for (const Row& row : RowsOf(result)) {
      json["benchmarks"].push_back(RowJson(result, family, row));
    }
    if (!result.error) json["summaries"].push_back(SummaryJson(result));
  }
  for (const Skipped& skipped : report.skipped) {
    json["skipped"].push_back({{"name", skipped.name}, {"reason", skipped.reason}});
  }
  for (const Statement& statement : report.statements) {
    json[statement.ratio ? "findings" : "notes"].push_back(ToJson(statement));
  }
  json["warnings"] = report.warnings;
  return Dump(json);
}

std::string RenderDevicesJson(const std::string& platform, const std::vector<Facts>& devices,
                              const std::vector<Facts>& unusable) {
  return Dump(
      {{"platform", platform}, {"devices", ToJson(devices)}, {"unusable", ToJson(unusable)}});
}

}  // namespace xla_dev
