#include <algorithm>
#include <cmath>
#include <map>

#include "reports/formats/json.h"
#include "reports/history/history.h"

namespace xla_dev::history {
namespace {

Json SubjectJson(const Subject& subject) {
  Json json = {{"name", subject.name}, {"quantity", NameOf(subject.quantity)}};
  if (!subject.label.empty()) json["label"] = subject.label;
  if (subject.higher_is_better) json["higher_is_better"] = true;
  if (subject.is_suite) json["suite"] = true;
  return json;
}

Json CommitJson(const Revision& revision) {
  return revision.commit.empty() ? Json() : Json(revision.commit);
}

Json BlamedCommitJson(const History& history, const SeriesStep& step) {
  return step.has_same_code ? Json() : CommitJson(history.revisions[step.revision]);
}

Json FindingJson(const History& history, const std::vector<size_t>& steps) {
  const SeriesStep& worst = history.steps[steps.front()];
  Json json = {{"commit", BlamedCommitJson(history, worst)},
               {"date", history.revisions[worst.revision].date},
               {"index", worst.revision},
               {"status", NameOf(worst.status)}};
  for (const size_t step : steps)
    json["names"].push_back(history.subjects[history.steps[step].subject].name);
  return json;
}

Json StepJson(const History& history, const SeriesStep& step) {
  Json json = SubjectJson(history.subjects[step.subject]);
  json.update({{"commit", BlamedCommitJson(history, step)},
               {"ratio", step.ratio},
               {"status", NameOf(step.status)},
               {"previous_commit", CommitJson(history.revisions[step.previous])},
               {"date", history.revisions[step.revision].date},
               {"before", step.before},
               {"after", step.after},
               {"now", step.now},
               {"gradual", step.is_gradual},
               {"hardware", step.environment},
               {"index", step.revision},
               {"previous_index", step.previous}});
  if (step.total && std::isnormal(*step.total)) json["total"] = *step.total;
  if (step.has_same_code) json["same_code"] = true;
  if (!step.note.empty()) json["message"] = step.note;
  return json;
}

class HistoryParser {
 public:
  absl::StatusOr<History> Parse(const Json& json) {
    for (const Json& one : ListOf(json.at("commits"))) {
      Revision& revision = history_.revisions.emplace_back();
      if (!one.at("commit").is_null()) revision.commit = one["commit"];
      revision.date = one.at("date");
      if (one.contains("rank")) revision.rank = one["rank"];
    }
    for (const char* list : {"steps", "unconfirmed"}) {
      for (const Json& one : ListOf(json.at(list))) XLA_DEV_RETURN_IF_ERROR(AddStep(one));
    }
    for (const Json& one : ListOf(json.at("hardware_changes"))) {
      history_.environment_changes.push_back(
          {Checked(one.at("index")), one.at("from"), one.at("to"), one.at("message")});
    }
    for (const Json& one : ListOf(json.at("series"))) {
      XLA_DEV_ASSIGN_OR_RETURN(const size_t subject, SubjectIn(one));
      Line line{subject, one.at("hardware"), {}, one.at("values")};
      for (const Json& index : ListOf(one.at("indices"))) line.revisions.push_back(Checked(index));
      is_sound_ = is_sound_ && line.revisions.size() == line.values.size();
      history_.lines.push_back(std::move(line));
    }
    if (!is_sound_ || history_.revisions.empty())
      return InvalidArgument("the report is damaged: its entries do not fit its commits");
    history_.RankSteps();
    return std::move(history_);
  }

 private:
  size_t Checked(size_t revision) {
    is_sound_ = is_sound_ && revision < history_.revisions.size();
    return revision;
  }

  absl::StatusOr<size_t> SubjectIn(const Json& json) {
    XLA_DEV_ASSIGN_OR_RETURN(const Quantity quantity, EnumIn(json, "quantity", Quantity::kDate));
    const auto [entry, unseen] = subjects_.try_emplace(json.at("name"), subjects_.size());
    if (unseen) {
      history_.subjects.push_back({entry->first, json.value("label", ""), quantity,
                                   json.value("higher_is_better", false), 0,
                                   json.value("suite", false)});
    }
    return entry->second;
  }

  absl::Status AddStep(const Json& json) {
    SeriesStep step{.environment = json.at("hardware"),
                    .revision = Checked(json.at("index")),
                    .previous = Checked(json.at("previous_index")),
                    .ratio = json.at("ratio"),
                    .before = json.at("before"),
                    .after = json.at("after"),
                    .now = json.at("now"),
                    .total = NumberIn(json, "total"),
                    .is_gradual = json.at("gradual"),
                    .has_same_code = json.value("same_code", false),
                    .note = json.value("message", "")};
    XLA_DEV_ASSIGN_OR_RETURN(step.subject, SubjectIn(json));
    XLA_DEV_ASSIGN_OR_RETURN(step.status, EnumIn(json, "status", SeriesStep::Status::kImproved));
    is_sound_ = is_sound_ && step.ratio > 0;
    history_.steps.push_back(std::move(step));
    return absl::OkStatus();
  }

  History history_;
  std::map<std::string, size_t> subjects_;
  bool is_sound_ = true;
};

}  // namespace

std::string RenderJson(const HistoryReport& report) {
  const History& history = report.history;
  Json json = {{"context", ToJson(report.context, "history")},
               {"verdict", NameOf(report.verdict())},
               {"strict", report.strict},
               {"runs", report.runs},
               {"benchmark_count", report.benchmarks},
               {"warnings", report.warnings}};
  for (const char* list :
       {"problems", "findings", "steps", "unconfirmed", "hardware_changes", "commits"})
    json[list] = Json::array();
  for (const HistoryReport::Problem& problem : report.problems)
    json["problems"].push_back({{"name", problem.name}, {"message", problem.message}});
  for (const std::vector<size_t>& steps : history.GroupFindings())
    json["findings"].push_back(FindingJson(history, steps));
  for (const SeriesStep& step : history.steps)
    json[step.is_confirmed() ? "steps" : "unconfirmed"].push_back(StepJson(history, step));
  for (const EnvironmentChange& change : history.environment_changes) {
    json["hardware_changes"].push_back({{"commit", CommitJson(history.revisions[change.revision])},
                                        {"index", change.revision},
                                        {"from", change.from},
                                        {"to", change.to},
                                        {"message", change.effect}});
  }
  for (const Revision& revision : history.revisions) {
    Json& one = json["commits"].emplace_back(
        Json{{"commit", CommitJson(revision)}, {"date", revision.date}});
    if (revision.rank) one["rank"] = *revision.rank;
  }
  return DumpJson(json, "series", history.lines.size(), [&](size_t i) {
    const Line& line = history.lines[i];
    Json one = SubjectJson(history.subjects[line.subject]);
    one.update(
        {{"hardware", line.environment}, {"indices", line.revisions}, {"values", line.values}});
    return one;
  });
}

absl::StatusOr<HistoryReport> HistoryReportFrom(const Json& json) {
  HistoryReport report{.context = ContextFrom(json.at("context")),
                       .runs = json.at("runs"),
                       .benchmarks = json.at("benchmark_count"),
                       .strict = json.at("strict"),
                       .warnings = json.at("warnings")};
  XLA_DEV_ASSIGN_OR_RETURN(report.history, HistoryParser().Parse(json));
  for (const Json& one : ListOf(json.at("problems")))
    report.problems.push_back({one.at("name"), one.at("message")});
  XLA_DEV_RETURN_IF_ERROR(CheckStoredVerdict(json, report.verdict()));
  return report;
}

}  // namespace xla_dev::history
