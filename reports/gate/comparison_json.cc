#include <algorithm>
#include <cmath>

#include "reports/formats/json.h"
#include "reports/gate/comparison_report.h"
#include "reports/input/report_file.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

constexpr auto kStateNames =
    std::to_array<std::string_view>({"measured", "absent", "skipped", "failed", "crashed"});

// An ordered object copies all that it holds each time it grows.
Json ObjectWithRoom(size_t keys) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(keys);
  return object;
}

Json SamplesJson(const std::vector<Sample>& samples) {
  Json list = Json::array();
  for (const Sample& sample : samples) {
    Json& json = list.emplace_back(ObjectWithRoom(3));
    json["state"] = kStateNames.at(static_cast<size_t>(sample.state));
    if (!sample.measured()) {
      json["message"] = sample.message;
      continue;
    }
    json["iterations"] = sample.iterations;
    Json& figures = json["figures"] = ObjectWithRoom(sample.figures.size());
    // The library writes what is not finite as null.
    for (const Figure& figure : sample.figures) figures[figure.name] = figure.repetitions;
    for (const Figure& figure : sample.figures) {
      if (figure.mean && std::isfinite(*figure.mean)) json["means"][figure.name] = *figure.mean;
    }
  }
  return list;
}

Json RulingJson(const Ruling& ruling, const Contest& contest, bool paired) {
  Json json = ObjectWithRoom(20);
  const auto add = [&](const char* key, const std::optional<double>& value) {
    if (value) json[key] = *value;
  };
  json["name"] = contest.id.Label();
  if (contest.id.occurrence > 1) {
    json["run_name"] = contest.id.name;
    json["occurrence"] = contest.id.occurrence;
  }
  json["verdict"] = NameOf(ruling.result);
  json["effect"] = NameOf(ruling.effect);
  if (ruling.suspect) json["suspect"] = true;
  add("ratio", ruling.ratio);
  add("low", ruling.low);
  add("high", ruling.high);
  json["metric"] = ruling.metric.name;
  json["unit"] = UnitName(ruling.metric.measure());
  if (ruling.metric.higher_is_better) json["higher_is_better"] = true;
  json["threshold"] = ruling.threshold;
  add("base", ruling.base);
  add("new", ruling.candidate);
  json["base_runs"] = ruling.base_runs;
  json["new_runs"] = ruling.candidate_runs;
  if (!ruling.message.empty()) json["message"] = ruling.message;
  if (paired) {
    json["pairs"] = std::min(ruling.base_runs, ruling.candidate_runs);
    json["new_first"] = contest.candidate_first;
  }
  json["base_samples"] = SamplesJson(contest.base);
  json["new_samples"] = SamplesJson(contest.candidate);
  return json;
}

Json SideJson(const Side& side) { return {{"source", side.source}, {"machines", side.machines}}; }

Side SideFrom(const Json& json) {
  return {json.at("source"), json.at("machines").get<std::vector<Machine>>()};
}

absl::StatusOr<std::vector<Sample>> SamplesFrom(const Json& list) {
  std::vector<Sample> samples;
  for (const Json& json : list) {
    const std::string name = json.at("state");
    const auto* const state = std::ranges::find(kStateNames, name);
    if (state == kStateNames.end())
      return InvalidArgument("a sample has the unknown state {}", Quote(name));
    Sample& sample = samples.emplace_back(
        Sample{static_cast<Sample::State>(state - kStateNames.begin()), json.value("message", ""),
               json.value("iterations", int64_t{0})});
    if (!sample.measured()) continue;
    for (const auto& item : json.at("figures").items()) {
      Figure& figure = sample.figures.emplace_back(Figure{item.key()});
      if (json.contains("means")) figure.mean = NumberIn(json["means"], item.key().c_str());
      for (const Json& value : item.value())
        figure.repetitions.push_back(value.is_null() ? NAN : value.get<double>());
    }
  }
  return samples;
}

absl::StatusOr<StoredComparison> ComparisonFrom(const Json& json) {
  const Json& ours = json["context"]["xla_dev"];
  const Json& method = json.at("method");
  StoredComparison stored{
      .evidence = {.paired = method.at("paired"),
                   .seed = method.value("seed", uint64_t{0}),
                   .interrupted = !ours.at("complete").get<bool>(),
                   .out_of_budget = method.value("out_of_budget", false),
                   .shared_run = method.value("shared_run", std::vector<std::string>()),
                   .base = SideFrom(json.at("base")),
                   .candidate = SideFrom(json.at("new")),
                   .warnings = method.at("warnings")},
      .policy = {.file = DumpJson(method.at("policy")),
                 .allow_missing = method.at("allow_missing"),
                 .strict = method.at("strict")}};
  if (method.contains("threshold")) stored.policy.threshold = method["threshold"];
  for (const Json& entry : json.at("comparisons")) {
    Contest& contest = stored.evidence.contests.emplace_back();
    contest.id = {entry.value("run_name", entry.at("name").get<std::string>()),
                  entry.value("occurrence", 1)};
    ASSIGN_OR_RETURN(contest.base, SamplesFrom(entry.at("base_samples")));
    ASSIGN_OR_RETURN(contest.candidate, SamplesFrom(entry.at("new_samples")));
    contest.candidate_first = entry.value("new_first", std::vector<bool>());
  }
  return stored;
}

absl::StatusOr<Ruling> RulingFrom(const Json& json, size_t contest) {
  Ruling ruling{.contest = contest,
                .suspect = json.value("suspect", false),
                .message = json.value("message", ""),
                .threshold = json.at("threshold"),
                .base = NumberIn(json, "base"),
                .candidate = NumberIn(json, "new"),
                .base_runs = json.at("base_runs"),
                .candidate_runs = json.at("new_runs"),
                .ratio = NumberIn(json, "ratio"),
                .low = NumberIn(json, "low"),
                .high = NumberIn(json, "high")};
  ASSIGN_OR_RETURN(ruling.result, EnumIn(json, "verdict", Ruling::Result::kImproved));
  ASSIGN_OR_RETURN(ruling.effect, EnumIn(json, "effect", Verdict::kInconclusive));
  ASSIGN_OR_RETURN(ruling.metric, Metric::Parse(json.at("metric")));
  if (json.at("unit") == "bytes_per_second") ruling.metric.kind = Metric::Kind::kByteRate;
  ruling.metric.higher_is_better = json.value("higher_is_better", false);
  if (ruling.ratio && !(ruling.base && ruling.candidate)) {
    return InvalidArgument("the report is damaged: a ratio lacks its base or its new value");
  }
  return ruling;
}

absl::StatusOr<StoredComparison> ReadComparisonFile(const std::string& path) {
  ASSIGN_OR_RETURN(const ReportFile file, ReportFile::ReadOne({path}));
  const FoundReport& found = file.first();
  if (found.kind != "gate" && found.kind != "compare") {
    return InvalidArgument(
        "it is not a report of gate or compare, so it needs another to be compared with");
  }
  ASSIGN_OR_RETURN(const Json json, ParseJson(found.text, found.origin));
  try {
    return ComparisonFrom(json);
  } catch (const Json::exception& error) {
    return InvalidArgument("the report is damaged: {}", DescribeJsonError(error));
  }
}

}  // namespace

std::string RenderJson(const ComparisonReport& report) {
  const Evidence& evidence = report.evidence;
  const Judgement& judgement = report.judgement;
  Json method = {{"paired", evidence.paired},
                 {"policy", ParseJson(report.policy.file).value_or(nullptr)},
                 {"allow_missing", report.policy.allow_missing},
                 {"strict", report.policy.strict},
                 {"warnings", evidence.warnings}};
  if (!evidence.shared_run.empty()) method["shared_run"] = evidence.shared_run;
  if (report.policy.threshold) method["threshold"] = *report.policy.threshold;
  if (evidence.paired)
    method.update({{"seed", evidence.seed}, {"out_of_budget", evidence.out_of_budget}});
  const Json head = {{"context", ToJson(report.context, report.kind)},
                     {"verdict", NameOf(judgement.verdict)},
                     {"problems", judgement.problems},
                     {"warnings", judgement.warnings},
                     {"base", SideJson(evidence.base)},
                     {"new", SideJson(evidence.candidate)},
                     {"method", method}};
  return DumpJson(head, "comparisons", judgement.rulings.size(), [&](size_t i) {
    const Ruling& ruling = judgement.rulings[i];
    return RulingJson(ruling, evidence.contests[ruling.contest], evidence.paired);
  });
}

absl::StatusOr<ComparisonReport> ComparisonReportFrom(const Json& json) {
  ASSIGN_OR_RETURN(StoredComparison stored, ComparisonFrom(json));
  ComparisonReport report{json["context"]["xla_dev"]["kind"],
                          ContextFrom(json["context"]),
                          std::move(stored.evidence),
                          std::move(stored.policy),
                          {.problems = json.at("problems"), .warnings = json.at("warnings")}};
  Judgement& judgement = report.judgement;
  for (const Json& entry : ListOf(json["comparisons"])) {
    ASSIGN_OR_RETURN(Ruling ruling, RulingFrom(entry, judgement.rulings.size()));
    judgement.rulings.push_back(std::move(ruling));
  }
  judgement.Conclude();
  RETURN_IF_ERROR(CheckStoredVerdict(json, judgement.verdict));
  return report;
}

absl::StatusOr<StoredComparison> ReadComparison(const std::string& path) {
  absl::StatusOr<StoredComparison> stored = ReadComparisonFile(path);
  if (!stored.ok()) return Annotate(stored.status(), Quote(path));
  return stored;
}

}  // namespace xla_dev
