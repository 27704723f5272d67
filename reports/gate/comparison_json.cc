#include <algorithm>
#include <array>
#include <cmath>

#include "reports/formats/json.h"
#include "reports/gate/comparison_report.h"
#include "reports/gate/shards.h"
#include "reports/input/report_file.h"
#include "xla_dev/base/text.h"

namespace xla_dev::gate {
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

Json VerdictJson(const BenchmarkVerdict& verdict, const BenchmarkSamples& benchmark, bool paired) {
  Json json = ObjectWithRoom(22);
  const auto add = [&](const char* key, const std::optional<double>& value) {
    if (value) json[key] = *value;
  };
  json["name"] = benchmark.id.Label();
  if (benchmark.id.occurrence > 1) {
    json["run_name"] = benchmark.id.name;
    json["occurrence"] = benchmark.id.occurrence;
  }
  if (const std::string label = benchmark.label(); !label.empty()) json["label"] = label;
  json["verdict"] = NameOf(verdict.result);
  json["effect"] = NameOf(verdict.effect);
  if (verdict.suspect) json["suspect"] = true;
  add("ratio", verdict.ratio);
  add("low", verdict.low);
  add("high", verdict.high);
  json["metric"] = verdict.metric.name;
  json["unit"] = UnitName(verdict.metric.quantity());
  if (verdict.metric.higher_is_better) json["higher_is_better"] = true;
  json["threshold"] = verdict.threshold;
  add("base", verdict.base);
  add("new", verdict.candidate);
  add("new_median", verdict.candidate_median);
  json["base_runs"] = verdict.base_runs;
  json["new_runs"] = verdict.candidate_runs;
  if (!verdict.message.empty()) json["message"] = verdict.message;
  if (paired) {
    json["pairs"] = std::min(verdict.base_runs, verdict.candidate_runs);
    json["new_first"] = benchmark.candidate_first;
  }
  json["base_samples"] = SamplesJson(benchmark.base);
  json["new_samples"] = SamplesJson(benchmark.candidate);
  return json;
}

Json SideJson(const Side& side) {
  Json json = {{"source", side.source}, {"machines", side.machines}};
  if (!side.commit.empty()) json["commit"] = side.commit;
  if (!side.commit_note.empty()) json["commit_note"] = side.commit_note;
  return json;
}

Side SideFrom(const Json& json) {
  return {json.at("source"), json.at("machines").get<std::vector<Machine>>(),
          json.value("commit", ""), json.value("commit_note", "")};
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
      .samples = {.paired = method.at("paired"),
                  .of_checkouts = method.value("of_checkouts", false),
                  .seed = method.value("seed", uint64_t{0}),
                  .interrupted = !ours.at("complete").get<bool>(),
                  .out_of_budget = method.value("out_of_budget", false),
                  .stopped_at_failure = method.value("stopped_at_failure", false),
                  .shared_run = method.value("shared_run", std::vector<std::string>()),
                  .base = SideFrom(json.at("base")),
                  .candidate = SideFrom(json.at("new")),
                  .warnings = method.at("warnings")},
      .policy = {.file = DumpJson(method.at("policy")),
                 .allow_missing = method.at("allow_missing"),
                 .strict = method.at("strict")}};
  if (method.contains("shard")) {
    XLA_DEV_ASSIGN_OR_RETURN(stored.samples.shard, ParseShard(method["shard"]));
    stored.samples.shard.suite_size = method.at("suite_size");
  }
  if (method.contains("threshold")) stored.policy.threshold = method["threshold"];
  for (const Json& entry : json.at("comparisons")) {
    BenchmarkSamples& benchmark = stored.samples.benchmarks.emplace_back();
    benchmark.id = {entry.value("run_name", entry.at("name").get<std::string>()),
                    entry.value("occurrence", 1)};
    XLA_DEV_ASSIGN_OR_RETURN(benchmark.base, SamplesFrom(entry.at("base_samples")));
    XLA_DEV_ASSIGN_OR_RETURN(benchmark.candidate, SamplesFrom(entry.at("new_samples")));
    benchmark.candidate_first = entry.value("new_first", std::vector<bool>());
    for (std::vector<Sample>* side : {&benchmark.base, &benchmark.candidate}) {
      if (!side->empty()) side->front().label = entry.value("label", "");
    }
  }
  return stored;
}

absl::StatusOr<BenchmarkVerdict> VerdictFrom(const Json& json, size_t benchmark) {
  BenchmarkVerdict verdict{.benchmark = benchmark,
                           .suspect = json.value("suspect", false),
                           .message = json.value("message", ""),
                           .threshold = json.at("threshold"),
                           .base = NumberIn(json, "base"),
                           .candidate = NumberIn(json, "new"),
                           .candidate_median = NumberIn(json, "new_median"),
                           .base_runs = json.at("base_runs"),
                           .candidate_runs = json.at("new_runs"),
                           .ratio = NumberIn(json, "ratio"),
                           .low = NumberIn(json, "low"),
                           .high = NumberIn(json, "high")};
  XLA_DEV_ASSIGN_OR_RETURN(verdict.result,
                           EnumIn(json, "verdict", BenchmarkVerdict::Result::kImproved));
  XLA_DEV_ASSIGN_OR_RETURN(verdict.effect, EnumIn(json, "effect", Verdict::kInconclusive));
  XLA_DEV_ASSIGN_OR_RETURN(verdict.metric, Metric::Parse(json.at("metric")));
  if (json.at("unit") == "bytes_per_second") verdict.metric.kind = Metric::Kind::kByteRate;
  verdict.metric.higher_is_better = json.value("higher_is_better", false);
  if (verdict.ratio && !(verdict.base && verdict.candidate)) {
    return InvalidArgument("the report is damaged: a ratio lacks its base or its new value");
  }
  verdict.FitNewToRatio();
  return verdict;
}

// NotFound if the file may be left out.
absl::StatusOr<StoredComparison> ReadComparison(const InputFile& input) {
  XLA_DEV_ASSIGN_OR_RETURN(const ReportFile file, ReportFile::ReadOne(input));
  const FoundReport& found = file.first();
  if (found.kind != "gate" && found.kind != "compare")
    return InvalidArgument(
        "it is not a report of gate or compare. To compare runs, give two: BASE and NEW");
  // The merged report of an earlier call may lie beside the shards.
  if (!input.named && found.kind == "compare") return NotFound("it is no shard");
  XLA_DEV_ASSIGN_OR_RETURN(const Json json, ParseJson(found.text, found.origin));
  try {
    return ComparisonFrom(json);
  } catch (const Json::exception& error) {
    return InvalidArgument("the report is damaged: {}", DescribeJsonError(error));
  }
}

}  // namespace

std::string RenderJson(const ComparisonReport& report) {
  const GateSamples& samples = report.samples;
  const Judgement& judgement = report.judgement;
  Json method = {{"paired", samples.paired},
                 {"policy", ParseJson(report.policy.file).value_or(nullptr)},
                 {"allow_missing", report.policy.allow_missing},
                 {"strict", report.policy.strict},
                 {"warnings", samples.warnings}};
  if (!samples.shared_run.empty()) method["shared_run"] = samples.shared_run;
  if (samples.of_checkouts) method["of_checkouts"] = true;
  if (samples.stopped_at_failure) method["stopped_at_failure"] = true;
  if (const Shard& shard = samples.shard; shard.count > 1 || shard.suite_size > 0) {
    method.update({{"shard", fmt::format("{}/{}", shard.number, shard.count)},
                   {"suite_size", shard.suite_size}});
  }
  if (report.policy.threshold) method["threshold"] = *report.policy.threshold;
  if (samples.paired)
    method.update({{"seed", samples.seed}, {"out_of_budget", samples.out_of_budget}});
  const Json head = {{"context", ToJson(report.context, report.kind)},
                     {"verdict", NameOf(judgement.verdict)},
                     {"problems", judgement.problems},
                     {"warnings", judgement.warnings},
                     {"base", SideJson(samples.base)},
                     {"new", SideJson(samples.candidate)},
                     {"method", method}};
  return DumpJson(head, "comparisons", judgement.verdicts.size(), [&](size_t i) {
    const BenchmarkVerdict& verdict = judgement.verdicts[i];
    return VerdictJson(verdict, samples.benchmarks[verdict.benchmark], samples.paired);
  });
}

absl::StatusOr<ComparisonReport> ComparisonReportFrom(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(StoredComparison stored, ComparisonFrom(json));
  ComparisonReport report{json["context"]["xla_dev"]["kind"],
                          ContextFrom(json["context"]),
                          std::move(stored.samples),
                          std::move(stored.policy),
                          {.problems = json.at("problems"), .warnings = json.at("warnings")}};
  Judgement& judgement = report.judgement;
  for (const Json& entry : ListOf(json["comparisons"])) {
    XLA_DEV_ASSIGN_OR_RETURN(BenchmarkVerdict verdict,
                             VerdictFrom(entry, judgement.verdicts.size()));
    judgement.verdicts.push_back(std::move(verdict));
  }
  judgement.Conclude();
  XLA_DEV_RETURN_IF_ERROR(CheckStoredVerdict(json, judgement.verdict));
  return report;
}

absl::StatusOr<std::vector<StoredComparison>> ReadComparisons(
    const std::vector<std::string>& paths) {
  constexpr size_t kMostFiles = 100'000;
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<InputFile> inputs,
                           ListInputs(paths, {".json"}, kMostFiles));
  std::vector<StoredComparison> comparisons;
  for (const InputFile& input : inputs) {
    absl::StatusOr<StoredComparison> stored = ReadComparison(input);
    if (absl::IsNotFound(stored.status())) continue;
    XLA_DEV_RETURN_IF_ERROR(Annotate(stored.status(), Quote(input.path)));
    comparisons.emplace_back(*std::move(stored)).file = input.path;
  }
  if (comparisons.empty())
    return InvalidArgument("{} holds no report of gate", Quote(Join(paths, ", ")));
  return comparisons;
}

}  // namespace xla_dev::gate
