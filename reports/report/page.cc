#include <algorithm>

#include <fmt/format.h>

#include "reports/formats/html/html.h"
#include "reports/formats/html/page_style.h"
#include "reports/model/lists.h"
#include "reports/report/reports.h"
#include "system/command_line.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

using Reports = std::vector<const AnyReport*>;

// How many charts of a section are shown at once, and how much a browser still takes lightly.
constexpr size_t kOpenCharts = 6;
constexpr size_t kOpenStrips = 16;
constexpr size_t kMostChartBytes = 8 << 20;

std::string SectionHtml(const std::vector<const Chart*>& charts, size_t& bytes) {
  std::string open;
  std::string folded;
  std::vector<std::string> folded_titles;
  size_t drawn = 0;
  for (; drawn < charts.size() && bytes < kMostChartBytes; ++drawn) {
    const Chart& chart = *charts[drawn];
    const auto* const strips = std::get_if<Strips>(&chart.picture);
    const bool is_long =
        charts.size() > 1 && strips != nullptr && strips->rows.size() > kOpenStrips;
    const bool folds = is_long || drawn - folded_titles.size() >= kOpenCharts;
    const std::string figure = DrawChart(chart);
    (folds ? folded : open) += figure;
    if (folds) folded_titles.push_back(chart.title);
    bytes += figure.size();
  }
  std::string html = fmt::format("<h2>{}</h2>\n<div class=\"charts\">{}</div>\n",
                                 EscapeMarkup(charts[0]->section), open);
  if (!folded.empty()) {
    html +=
        fmt::format("<details{}><summary>{}</summary><div class=\"charts\">{}</div></details>\n",
                    open.empty() ? " open" : "",
                    folded_titles.size() > 4 ? FormatCount(folded_titles.size(), "more chart")
                                             : EscapeMarkup(Join(folded_titles, "; ")),
                    folded);
  }
  return html + LeftOutHtml(charts.size() - drawn);
}

std::string ChartsHtml(const std::vector<Chart>& charts) {
  std::string html;
  size_t bytes = 0;
  for (const auto& section : GroupBy(charts, [](const Chart& chart) { return chart.section; }))
    html += SectionHtml(section, bytes);
  return html;
}

// Joins the words, quoted so that a shell would read the same command.
std::string CommandText(std::vector<std::string> words) {
  for (std::string& word : words) {
    if (!word.empty() && word.find_first_of(" \t\"'\\$`|&;<>()[]{}*?!#~") == std::string::npos)
      continue;
    word = QuoteForShell(word);
  }
  return Join(words, " ");
}

// Where, when and how the report was made.
std::string OriginHtml(const AnyReport& report) {
  const RunContext& context = report.context();
  std::vector<std::string> parts = {report.source, context.host_name, context.date,
                                    context.version.empty() ? "" : "xla-dev " + context.version};
  std::erase(parts, "");
  std::string html = R"(<p class="origin">)" + EscapeMarkup(Join(parts, " · "));
  if (report.traits().is_run) {
    for (const Facts& device : context.devices) {
      html += "<br>" + EscapeMarkup(DescribeDevice(context.platform, device));
    }
  }
  if (!context.command.empty())
    html += "<br><code>" + EscapeMarkup(CommandText(context.command)) + "</code>";
  return html + "</p>\n";
}

std::string OneReportHtml(const AnyReport& report) {
  std::vector<Chart> charts = report.charts();
  const DocumentHtml document = RenderHtml(report.document(), charts);
  if (report.traits().charts_come_last)
    return OriginHtml(report) + document.findings + document.details + ChartsHtml(charts);
  return OriginHtml(report) + document.findings + ChartsHtml(charts) + document.details;
}

std::string OverlayHtml(const Reports& reports) {
  std::string findings;
  std::string details;
  for (size_t i = 0; i < reports.size(); ++i) {
    const std::string letter = ReportLetter(static_cast<int>(i) + 1);
    std::vector<Chart> none;  // The charts are overlaid below.
    const DocumentHtml document = RenderHtml(reports[i]->document(), none);
    findings += fmt::format("<section><h2>Report {}</h2>{}{}</section>\n", letter,
                            OriginHtml(*reports[i]), document.findings);
    if (document.details.empty()) continue;
    details += fmt::format("<details><summary>Details of report {}</summary>{}</details>\n", letter,
                           document.details);
  }
  return R"(<div class="columns">)" + findings + "</div>" + ChartsHtml(Overlay(reports)) + details;
}

// Every report's verdict, so that no failure hides behind a later pass.
std::string HistoryHtml(const Reports& reports) {
  std::string rows;
  size_t troubled = 0;
  for (auto report = reports.rbegin(); report != reports.rend(); ++report) {
    const Document document = (*report)->document();
    const RunContext& context = (*report)->context();
    troubled += document.verdict.value_or(Verdict::kPass) == Verdict::kPass ? 0 : 1;
    rows += fmt::format(
        "<tr><td>{}<td>{}<td>{}<td>{}{}\n",
        (*report)->IsInTrend()
            ? EscapeMarkup(std::string(Trim(context.date + " " + ShortCommit(context.commit))))
            : "no date, so not in the trend",
        EscapeMarkup(context.host_name), EscapeMarkup((*report)->source), BadgeHtml(document),
        EscapeMarkup(document.headline));
  }
  return fmt::format(
      R"(<details{}><summary>{}, of which {} failed or were inconclusive</summary><div class="scroll"><table>{}</table></div></details>)",
      troubled > 0 ? " open" : "", FormatCount(reports.size(), "report"), troubled, rows);
}

std::string TrendHtml(Reports reports) {
  std::ranges::stable_sort(reports, {}, [](const AnyReport* one) {
    return std::pair(one->commit.value_or(history::CommitFacts()).rank, one->context().Seconds());
  });
  const history::History trend = Trend(reports);
  std::string steps;
  if (const std::optional<Document> document = DescribeTrend(trend)) {
    std::vector<Chart> none;
    const DocumentHtml html = RenderHtml(*document, none);
    steps = html.findings + html.details;
  }
  const char* const title = reports.front()->IsInTrend()  ? "The newest report"
                            : reports.back()->IsInTrend() ? "The newest report that has a date"
                                                          : "The last report by name";
  return HistoryHtml(reports) + steps + ChartsHtml(MakeCharts(trend)) +
         fmt::format("<h1>{}</h1>\n", title) + OneReportHtml(*reports.back());
}

}  // namespace

std::string RenderPage(std::span<const AnyReport> reports, Together together) {
  std::vector<std::string> titles;
  std::string body;
  for (const Reports& kind : GroupBy(reports, [](const AnyReport& one) { return one.kind(); })) {
    titles.push_back(EscapeMarkup(kind[0]->document().title));
    body += "<h1>" + titles.back() + "</h1>\n";
    body += kind.size() == 1 ? OneReportHtml(*kind[0])
            : together == Together::kAsTrend || kind.size() > kMostOverlaid ? TrendHtml(kind)
                                                                            : OverlayHtml(kind);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
<style>{}</style>
</head><body>
{}</body></html>
)",
                     Join(titles, ", "), kPageStyle, body);
}

}  // namespace xla_dev
