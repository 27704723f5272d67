#include <algorithm>
#include <cmath>

#include "reports/formats/json_fields.h"
#include "reports/gate/comparison_report.h"
#include "reports/input/report_file.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

void DeclareFields(JsonFields& fields, PolicySource& policy) {
  fields.Required("allow_missing", policy.allow_missing);
  fields.Required("strict", policy.strict);
  fields.IfSet("threshold", policy.threshold);
}

}  // namespace xla_dev

namespace xla_dev::gate {

void DeclareFields(JsonFields& fields, BenchmarkVerdict& verdict) {
  fields.Enum("verdict", verdict.result, BenchmarkVerdict::Result::kImproved);
  fields.Enum("effect", verdict.effect, Verdict::kInconclusive);
  fields.IfSet("suspect", verdict.suspect);
  fields.IfSet("ratio", verdict.ratio);
  fields.IfSet("low", verdict.low);
  fields.IfSet("high", verdict.high);
  fields.Required("metric", verdict.metric.name);
  fields.Derived("unit", UnitName(verdict.metric.quantity()));
  fields.IfSet("higher_is_better", verdict.metric.higher_is_better);
  fields.Required("threshold", verdict.threshold);
  fields.IfSet("base", verdict.base);
  fields.IfSet("new", verdict.candidate);
  fields.IfSet("new_median", verdict.candidate_median);
  fields.Required("base_runs", verdict.base_runs);
  fields.Required("new_runs", verdict.candidate_runs);
  fields.IfSet("message", verdict.message);
}

void DeclareFields(JsonFields& fields, Side& side) {
  fields.Required("source", side.source);
  fields.Required("machines", side.machines);
  fields.IfSet("commit", side.commit);
  fields.IfSet("commit_note", side.commit_note);
}

// These fields are in the report's `method`, with those of the policy and the shard.
void DeclareFields(JsonFields& fields, GateSamples& samples) {
  fields.Required("paired", samples.paired);
  fields.Required("warnings", samples.warnings);
  fields.IfSet("shared_run", samples.shared_run);
  fields.IfSet("changed_files", samples.changed_files);
  fields.IfSet("of_checkouts", samples.of_checkouts);
  fields.IfSet("stopped_at_failure", samples.stopped_at_failure);
  if (!samples.paired) return;
  fields.AddedLater("seed", samples.seed);
  fields.AddedLater("out_of_budget", samples.out_of_budget);
}

// The samples have a shape of their own in JSON.
void DeclareFields(JsonFields& fields, BenchmarkSamples& benchmark) {
  fields.IfSet("explanation", benchmark.explanation);
}

namespace {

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
    json["state"] = NameOf(sample.state);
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
  Json json = ObjectWithRoom(24);
  json["name"] = benchmark.id.Label();
  if (benchmark.id.occurrence > 1) {
    json["run_name"] = benchmark.id.name;
    json["occurrence"] = benchmark.id.occurrence;
  }
  if (const std::string label = benchmark.label(); !label.empty()) json["label"] = label;
  json.update(JsonFields::Write(verdict));
  if (benchmark.explanation) json.update(JsonFields::Write(benchmark));
  if (paired) {
    json["pairs"] = std::min(verdict.base_runs, verdict.candidate_runs);
    json["new_first"] = benchmark.candidate_first;
  }
  json["base_samples"] = SamplesJson(benchmark.base);
  json["new_samples"] = SamplesJson(benchmark.candidate);
  return json;
}

absl::StatusOr<std::vector<Sample>> SamplesFrom(const Json& list) {
  std::vector<Sample> samples;
  for (const Json& json : list) {
    const std::string name = json.at("state");
    const absl::StatusOr<Sample::State> state = EnumOfName("state", name, Sample::State::kCrashed);
    if (!state.ok()) return InvalidArgument("a sample has the unknown state {}", Quote(name));
    Sample& sample = samples.emplace_back(
        Sample{*state, json.value("message", ""), json.value("iterations", int64_t{0})});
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
  const Json& method = json.at("method");
  StoredComparison stored;
  XLA_DEV_ASSIGN_OR_RETURN(stored.samples, JsonFields::Read<GateSamples>(method));
  XLA_DEV_ASSIGN_OR_RETURN(stored.samples.base, JsonFields::Read<Side>(json.at("base")));
  XLA_DEV_ASSIGN_OR_RETURN(stored.samples.candidate, JsonFields::Read<Side>(json.at("new")));
  stored.samples.interrupted = !json["context"]["xla_dev"].at("complete").get<bool>();
  XLA_DEV_ASSIGN_OR_RETURN(
      stored.policy, JsonFields::Read(method, PolicySource{.file = DumpJson(method.at("policy"))}));
  if (method.contains("shard")) {
    XLA_DEV_ASSIGN_OR_RETURN(stored.samples.shard, ParseShard(method["shard"]));
    stored.samples.shard.suite_size = method.at("suite_size");
  }
  for (const Json& entry : json.at("comparisons")) {
    BenchmarkSamples& benchmark = stored.samples.benchmarks.emplace_back();
    XLA_DEV_ASSIGN_OR_RETURN(benchmark, JsonFields::Read<BenchmarkSamples>(entry));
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
  XLA_DEV_ASSIGN_OR_RETURN(BenchmarkVerdict verdict,
                           JsonFields::Read(json, BenchmarkVerdict{.benchmark = benchmark}));
  const bool higher_is_better = verdict.metric.higher_is_better;
  XLA_DEV_ASSIGN_OR_RETURN(verdict.metric, Metric::Parse(verdict.metric.name));
  if (json.at("unit") == "bytes_per_second") verdict.metric.kind = Metric::Kind::kByteRate;
  verdict.metric.higher_is_better = higher_is_better;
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
  if (found.kind != kGateKind && found.kind != kCompareKind)
    return InvalidArgument(
        "it is not a report of gate or compare. To compare runs, give two: BASE and NEW");
  // The merged report of an earlier call may lie beside the shards.
  if (!input.named && found.kind == kCompareKind) return NotFound("it is no shard");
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
  Json method = JsonFields::Write(samples);
  method["policy"] = ParseJson(report.policy.file).value_or(nullptr);
  method.update(JsonFields::Write(report.policy));
  if (const Shard& shard = samples.shard; shard.count > 1 || shard.suite_size > 0) {
    method.update({{"shard", fmt::format("{}/{}", shard.number, shard.count)},
                   {"suite_size", shard.suite_size}});
  }
  // The first benchmark that has an explanation is the worst of them.
  Json explanation = Json::array();
  for (const BenchmarkVerdict& verdict : judgement.verdicts) {
    const BenchmarkSamples& benchmark = samples.benchmarks[verdict.benchmark];
    if (explanation.empty() && benchmark.explanation)
      explanation = JsonFields::Write(benchmark)["explanation"];
  }
  const Json head = {{"context", JsonFields::Write(report.context)},
                     {"verdict", NameOf(judgement.verdict)},
                     {"explanation", explanation},
                     {"problems", judgement.problems},
                     {"warnings", judgement.warnings},
                     {"base", JsonFields::Write(samples.base)},
                     {"new", JsonFields::Write(samples.candidate)},
                     {"method", method}};
  return DumpJson(head, "comparisons", judgement.verdicts.size(), [&](size_t i) {
    const BenchmarkVerdict& verdict = judgement.verdicts[i];
    return VerdictJson(verdict, samples.benchmarks[verdict.benchmark], samples.paired);
  });
}

absl::StatusOr<ComparisonReport> ComparisonReport::FromJson(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(StoredComparison stored, ComparisonFrom(json));
  XLA_DEV_ASSIGN_OR_RETURN(RunContext context, JsonFields::Read<RunContext>(json["context"]));
  ComparisonReport report{std::move(context),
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
