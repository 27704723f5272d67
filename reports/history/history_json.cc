#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "reports/formats/json_fields.h"
#include "reports/history/history.h"
#include "reports/model/lists.h"

namespace xla_dev::history {

// A step and a line each have their subject's fields among their own.
void DeclareFields(JsonFields& fields, Subject& subject) {
  fields.Required("name", subject.name);
  fields.Enum("quantity", subject.quantity, Quantity::kDate);
  fields.IfSet("label", subject.label);
  fields.IfSet("higher_is_better", subject.higher_is_better);
  fields.IfSet("suite", subject.is_suite);
}

void DeclareFields(JsonFields& fields, SeriesStep& step) {
  fields.Required("ratio", step.ratio);
  fields.Enum("status", step.status, SeriesStep::Status::kImproved);
  fields.Required("before", step.before);
  fields.Required("after", step.after);
  fields.Required("now", step.now);
  fields.Required("gradual", step.is_gradual);
  fields.Required("hardware", step.environment);
  fields.Required("index", step.revision);
  fields.Required("previous_index", step.previous);
  if (std::isnormal(step.total.value_or(1))) fields.IfSet("total", step.total);
  fields.IfSet("same_code", step.has_same_code);
  fields.IfSet("message", step.note);
}

void DeclareFields(JsonFields& fields, Line& line) {
  fields.Required("hardware", line.environment);
  fields.Required("indices", line.revisions);
  fields.Required("values", line.values);
}

void DeclareFields(JsonFields& fields, EnvironmentChange& change) {
  fields.Required("index", change.revision);
  fields.Required("from", change.from);
  fields.Required("to", change.to);
  fields.Required("message", change.effect);
}

void DeclareFields(JsonFields& fields, Revision& revision) {
  std::optional<std::string> commit =
      revision.commit.empty() ? std::nullopt : std::optional(revision.commit);
  fields.Required("commit", commit);
  if (fields.is_reading()) revision.commit = commit.value_or("");
  fields.Required("date", revision.date);
  fields.IfSet("rank", revision.rank);
}

void DeclareFields(JsonFields& fields, HistoryReport::Problem& problem) {
  fields.Required("name", problem.name);
  fields.Required("message", problem.message);
}

// All but the steps and the lines, which refer to subjects.
void DeclareFields(JsonFields& fields, HistoryReport& report) {
  fields.Required("context", report.context);
  fields.Derived("verdict", NameOf(report.verdict()));
  fields.Required("strict", report.strict);
  fields.Required("runs", report.runs);
  fields.Required("benchmark_count", report.benchmarks);
  fields.Required("warnings", report.warnings);
  fields.Required("problems", report.problems);
  fields.Required("hardware_changes", report.history.environment_changes);
  fields.Required("commits", report.history.revisions);
}

namespace {

Json CommitJson(const Revision& revision) {
  return revision.commit.empty() ? Json() : Json(revision.commit);
}

Json BlamedCommitJson(const History& history, const SeriesStep& step) {
  return step.has_same_code ? Json() : CommitJson(history.revisions[step.revision]);
}

// A finding is the steps of one revision that made something worse, with the gravest first.
Json FindingJson(const History& history, const std::vector<const SeriesStep*>& steps) {
  const SeriesStep& worst = *steps.front();
  Json json = {{"commit", BlamedCommitJson(history, worst)},
               {"date", history.revisions[worst.revision].date},
               {"index", worst.revision},
               {"status", NameOf(worst.status)}};
  for (const SeriesStep* step : steps)
    json["names"].push_back(history.subjects[step->subject].name);
  return json;
}

// `Part` is a step or a line.
template <typename Part>
Json WithSubject(const History& history, const Part& part) {
  Json json = JsonFields::Write(history.subjects[part.subject]);
  json.update(JsonFields::Write(part));
  return json;
}

template <typename Part>
absl::Status ReadWithSubjects(const Json& list, std::map<std::string, size_t>& places,
                              History& history, std::vector<Part>& parts) {
  for (const Json& entry : ListOf(list)) {
    XLA_DEV_ASSIGN_OR_RETURN(Subject subject, JsonFields::Read<Subject>(entry));
    const auto [place, is_new] = places.try_emplace(subject.name, places.size());
    if (is_new) history.subjects.push_back(std::move(subject));
    XLA_DEV_ASSIGN_OR_RETURN(parts.emplace_back(),
                             JsonFields::Read(entry, Part{.subject = place->second}));
  }
  return absl::OkStatus();
}

bool FitsItsRevisions(const History& history) {
  const auto is_revision = [&](size_t index) { return index < history.revisions.size(); };
  const auto step_fits = [&](const SeriesStep& step) {
    return is_revision(step.revision) && is_revision(step.previous) && step.ratio > 0;
  };
  const auto line_fits = [&](const Line& line) {
    return line.revisions.size() == line.values.size() &&
           std::ranges::all_of(line.revisions, is_revision);
  };
  return !history.revisions.empty() && std::ranges::all_of(history.steps, step_fits) &&
         std::ranges::all_of(history.lines, line_fits) &&
         std::ranges::all_of(history.environment_changes, is_revision,
                             &EnvironmentChange::revision);
}

}  // namespace

std::string RenderJson(const HistoryReport& report) {
  const History& history = report.history;
  Json json = JsonFields::Write(report);
  for (Json& change : json["hardware_changes"])
    change["commit"] = CommitJson(history.revisions[change["index"]]);
  for (const char* list : {"findings", "steps", "unconfirmed"}) json[list] = Json::array();
  auto rises = history.steps | std::views::filter([](const SeriesStep& step) {
                 return step.status != SeriesStep::Status::kImproved;
               });
  for (const auto& steps : GroupBy(rises, [](const SeriesStep& step) { return step.revision; }))
    json["findings"].push_back(FindingJson(history, steps));
  for (const SeriesStep& step : history.steps) {
    json[step.is_confirmed() ? "steps" : "unconfirmed"]
        .emplace_back(WithSubject(history, step))
        .update({{"commit", BlamedCommitJson(history, step)},
                 {"previous_commit", CommitJson(history.revisions[step.previous])},
                 {"date", history.revisions[step.revision].date}});
  }
  return DumpJson(json, "series", history.lines.size(),
                  [&](size_t i) { return WithSubject(history, history.lines[i]); });
}

absl::StatusOr<HistoryReport> HistoryReport::FromJson(const Json& json) {
  XLA_DEV_ASSIGN_OR_RETURN(HistoryReport report, JsonFields::Read<HistoryReport>(json));
  History& history = report.history;
  std::map<std::string, size_t> places;
  for (const char* list : {"steps", "unconfirmed"})
    XLA_DEV_RETURN_IF_ERROR(ReadWithSubjects(json.at(list), places, history, history.steps));
  XLA_DEV_RETURN_IF_ERROR(ReadWithSubjects(json.at("series"), places, history, history.lines));
  if (!FitsItsRevisions(history))
    return InvalidArgument("the report is damaged: its entries do not fit its commits");
  history.RankSteps();
  XLA_DEV_RETURN_IF_ERROR(CheckStoredVerdict(json, report.verdict()));
  return report;
}

}  // namespace xla_dev::history
