#include "reports/bench/json_report.h"

#include "reports/bench/rows.h"
#include "reports/formats/json.h"

namespace xla_dev {
namespace {

Json ParamsJson(const Params& params) {
  Json json = Json::object();
  for (const Param& param : params.list) {
    json[param.name] = param.unit == Unit::kWord     ? Json(param.word)
                       : param.unit == Unit::kFactor ? Json(param.number)
                                                     : Json(param.integer());
  }
  return json;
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
  // Google Benchmark's compare.py needs a time in every row, and would take this 0 for a gain of
  // 100%. It pairs no rows of different units.
  json["time_unit"] = result.error ? "s" : "ns";
  for (const auto& [name, value] : row.figures) json[name] = value;
  json["samples"] = row.samples;
  json["batch"] = row.batch;
  json["scenario"] = result.scenario;
  json["device"] = result.device;
  json["clock"] = "host";
  json["verified"] = !result.error;
  json["params"] = ParamsJson(result.params);
  return json;
}

Json SummaryJson(const CaseResult& result) {
  const Histogram latencies = result.Latencies();
  Json json = {{"name", result.name},
               {"samples", latencies.count},
               {"min_ns", latencies.min},
               {"p10_ns", latencies.Percentile(10)},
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

Json TimelineJson(const Timeline& timeline) {
  constexpr size_t kMostSpans = 128;
  Json spans = Json::array();
  for (const Timeline::Span& span : timeline.spans) {
    if (spans.size() == kMostSpans) break;
    spans.push_back({{"stream", span.stream},
                     {"kind", span.kind},
                     {"start_ns", span.start},
                     {"end_ns", span.end}});
  }
  return {{"name", timeline.name}, {"spans", spans}};
}

Json FindingJson(const Finding& finding) {
  Json json = {{"scenario", finding.scenario}, {"device", finding.device}, {"text", finding.text}};
  if (finding.ratio) AddRatio(*finding.ratio, json);
  json["values"] = ToJson(finding.values);
  return json;
}

}  // namespace

std::string RenderJson(const Report& report) {
  Json json = {{"context", ToJson(report.context, "bench")}};
  for (const char* list :
       {"benchmarks", "summaries", "skipped", "findings", "notes", "timelines"}) {
    json[list] = Json::array();
  }
  for (size_t family = 0; family < report.cases.size(); ++family) {
    const CaseResult& result = report.cases[family];
    for (const Row& row : RowsOf(result)) {
      json["benchmarks"].push_back(RowJson(result, family, row));
    }
    if (!result.error) json["summaries"].push_back(SummaryJson(result));
    if (result.shows_timeline && !result.timeline.spans.empty()) {
      json["timelines"].push_back(TimelineJson(result.timeline));
    }
  }
  for (const Skipped& skipped : report.skipped) {
    json["skipped"].push_back({{"name", skipped.name}, {"reason", skipped.reason}});
  }
  for (const Finding& finding : report.findings) {
    json[finding.ratio ? "findings" : "notes"].push_back(FindingJson(finding));
  }
  json["warnings"] = report.warnings;
  return DumpJson(json);
}

std::string RenderDevicesJson(const std::string& platform, const std::vector<Facts>& devices,
                              const std::vector<Facts>& unusable) {
  return DumpJson(
      {{"platform", platform}, {"devices", ToJson(devices)}, {"unusable", ToJson(unusable)}});
}

}  // namespace xla_dev
