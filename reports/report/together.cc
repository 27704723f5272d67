// Several reports, shown together.

#include <algorithm>
#include <map>
#include <set>

#include "reports/report/reports.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

void AddPicture(Plot& plot, Plot more, int report) {
  for (Plot::Line& line : more.lines) plot.lines.emplace_back(std::move(line)).report = report;
}

// Rows of one name stay together.
void AddPicture(Strips& strips, Strips more, int report) {
  std::map<std::string, size_t> places;
  for (Strips::Row& row : more.rows) strips.rows.emplace_back(std::move(row)).report = report;
  for (const Strips::Row& row : strips.rows) places.emplace(row.name, places.size());
  std::ranges::stable_sort(strips.rows, {},
                           [&](const Strips::Row& row) { return places[row.name]; });
}

// Names a trend's line by its hardware, since CI runners change their names. The host's name is
// added for reports that are about one particular machine.
std::string MachineName(const AnyReport& report) {
  const RunContext& context = report.context();
  std::vector<std::string> parts = {report.traits().is_of_one_host ? context.host_name : ""};
  if (context.platform != "host" && !context.devices.empty())
    parts.push_back(FactText(context.devices[0], "name"));
  parts.push_back(FactText(context.host, "cpu"));
  if (const std::string cores = FactText(context.host, "cores"); !cores.empty())
    parts.push_back(cores + " cores");
  std::erase(parts, "");
  return Join(parts, ", ");
}

}  // namespace

std::vector<Chart> Overlay(std::span<const AnyReport* const> reports) {
  std::vector<Chart> charts;
  for (size_t i = 0; i < reports.size(); ++i) {
    for (Chart& chart : reports[i]->charts()) {
      auto shared = std::ranges::find_if(charts, [&](const Chart& one) {
        return one.title == chart.title && one.picture.index() == chart.picture.index();
      });
      if (shared == charts.end()) {
        shared = charts.insert(shared, chart);
        if (auto* const plot = std::get_if<Plot>(&shared->picture)) plot->lines.clear();
        if (auto* const strips = std::get_if<Strips>(&shared->picture)) strips->rows.clear();
      }
      const auto add = [&]<typename Picture>(Picture& picture) {
        AddPicture(picture, std::get<Picture>(std::move(chart.picture)), static_cast<int>(i) + 1);
      };
      std::visit(add, shared->picture);
    }
  }
  return charts;
}

history::History Trend(std::span<const AnyReport* const> reports) {
  const Policy policy = *Policy::Create({});
  const Filter everything;
  history::RunSet runs(policy, everything);
  history::KnownCommits commits;
  std::set<size_t> seen;
  for (const AnyReport* report : reports) {
    const RunContext& context = report->context();
    if (!report->IsInTrend()) continue;
    if (report->commit) commits[context.commit] = *report->commit;
    if (!report->traits().is_run) {
      runs.Add({.date = context.date, .machine = {{kCpuFact, MachineName(*report)}}},
               report->readings());
    } else if (report->stored_run && seen.insert(report->stored_run->text_hash).second) {
      runs.Add(*report->stored_run);
      history::Run& run = runs.runs.back();
      std::tie(run.file, run.commit, run.date) =
          std::tie(report->source, context.commit, context.date);
    }
  }
  return history::FindSteps(runs, commits);
}

std::optional<Document> DescribeTrend(const history::History& trend) {
  std::vector<Document::Block> blocks = MakeBlocks(trend);
  if (blocks.empty()) return std::nullopt;
  return Document{.title = "Trend",
                  .headline = "Steps, newest first. xla-dev history judges them by a policy.",
                  .blocks = std::move(blocks)};
}

Sheet JoinSheets(std::span<const AnyReport> reports) {
  if (reports.size() == 1) return reports[0].sheet();
  Sheet all{{"report", "date"}};
  for (const AnyReport& report : reports) {
    Sheet sheet = report.sheet();
    sheet.columns.insert(sheet.columns.begin(), all.columns.begin(), all.columns.begin() + 2);
    for (std::vector<Sheet::Cell>& row : sheet.rows) {
      row.insert(row.begin(),
                 {Sheet::Cell::Text(report.source), Sheet::Cell::Text(report.context().date)});
    }
    all.Append(sheet);
  }
  return all;
}

std::string JoinJunit(std::span<const AnyReport> reports) {
  if (reports.size() == 1)
    return RenderJunit("xla-dev " + reports[0].kind(), reports[0].junit_cases());
  std::vector<JunitCase> cases;
  for (const AnyReport& report : reports) {
    for (JunitCase& one : report.junit_cases()) {
      one.group = report.source + ": " + one.group;
      cases.push_back(std::move(one));
    }
  }
  return RenderJunit("xla-dev report", cases);
}

std::vector<Document> DocumentsOf(std::span<const AnyReport> reports, Together together) {
  std::vector<Document> documents;
  if (std::optional<Document> joint = DescribeTogether(reports))
    documents.push_back(*std::move(joint));
  std::vector<const AnyReport*> runs;
  for (const AnyReport& report : reports) {
    if (together == Together::kAsTrend && report.traits().is_run) runs.push_back(&report);
  }
  if (std::optional<Document> trend = DescribeTrend(Trend(runs)))
    documents.push_back(*std::move(trend));
  for (const AnyReport& report : reports) {
    Document& document = documents.emplace_back(report.document());
    if (reports.size() > 1) document.headline = report.source + ": " + document.headline;
  }
  return documents;
}

}  // namespace xla_dev
