#include <algorithm>

#include <fmt/format.h>

#include "reports/formats/html/html.h"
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

// The lines' colours begin with Okabe and Ito's, which the colour-blind can tell apart.
constexpr const char* kPageStyle = R"(
:root { color-scheme: light dark; --paper: #fff; --ink: #1b1f24; --faint: #57606a; --rule: #dde1e6;
  --good: #19753a; --doubtful: #8a5d00; --bad: #c62828;
  --c0: #0072b2; --c1: #d55e00; --c2: #008f68; --c3: #b8578c; --c4: #b57d00; --c5: #2f9ad6;
  --c6: #7754c9; --c7: #6b7280; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14171c; --ink: #e6e9ee; --faint: #a1aab6; --rule: #30363f;
    --good: #57c978; --doubtful: #e3b341; --bad: #ff7b72;
    --c0: #56b4e9; --c1: #f5893d; --c2: #2fc79c; --c3: #e08fbd; --c4: #e6c229; --c5: #9fd8f7;
    --c6: #b197fc; --c7: #a8b0bb; } }
.c0 { --hue: var(--c0) } .c1 { --hue: var(--c1) } .c2 { --hue: var(--c2) } .c3 { --hue: var(--c3) }
.c4 { --hue: var(--c4) } .c5 { --hue: var(--c5) } .c6 { --hue: var(--c6) } .c7 { --hue: var(--c7) }
.good { --hue: var(--good) } .doubtful { --hue: var(--doubtful) } .bad { --hue: var(--bad) }
.unknown { --hue: var(--faint) } .plain { --hue: transparent }

body { margin: 0 auto; padding: 8px 16px 48px; max-width: 1080px; background: var(--paper);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 24px; margin: 28px 0 4px; }
h2 { font-size: 18px; margin: 28px 0 8px; padding-bottom: 4px; border-bottom: 1px solid var(--rule); }
h3 { font-size: 15px; margin: 0 0 6px; }
.origin, figcaption, .axis, .legend, .left-out, figure summary { color: var(--faint); font-size: 13px; }
.origin { margin: 0; }
.headline { font-size: 17px; }
.badge { padding: 2px 8px; border-radius: 4px; background: var(--hue); color: var(--paper); }
.findings { margin: 0; padding-left: 20px; } .findings li { margin: 4px 0; }
summary { cursor: pointer; } body > details, details.table { margin: 12px 0; }
.columns, .charts { display: grid; gap: 8px 32px;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, 420px), 1fr)); }
.columns > *, .answer > * { min-width: 0; }
.answer { display: grid; gap: 0 32px; } .answer h2 { grid-column: 1 / -1; }
@media (min-width: 900px) { body > .answer { grid-template-columns: 2fr 3fr; } }

.scroll { overflow-x: auto; margin: 16px 0; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
td, th { padding: 3px 10px; border-bottom: 1px solid var(--rule); text-align: left; white-space: nowrap; }
.n { text-align: right; }
.shaded { background: color-mix(in srgb, var(--hue) calc(4% + var(--strength) * 22%), transparent); }
.shaded.bad, .shaded.doubtful { background: var(--hue); color: var(--paper); font-weight: bold; }

figure { margin: 8px 0; min-width: 0; } figure.wide { grid-column: 1 / -1; }
svg { display: block; overflow: visible; }
svg text { font-size: 12px; fill: var(--faint); }
.plot { width: calc(100% - 116px); height: 220px; margin: 14px 36px 22px 80px; }
.axis.x { text-align: center; } .half .axis.x { margin: 0 36px 0 80px; }
.below { text-anchor: middle; } .beside { text-anchor: end; }
.rule { stroke: var(--rule); } .reference { stroke: var(--faint); stroke-width: 1.5; }
.path { stroke: var(--hue); stroke-width: 2; } .whisker { stroke: var(--hue); stroke-width: 1.5; }
.step { stroke: var(--hue); stroke-width: 2; stroke-dasharray: 4 3; }
.tick { stroke: var(--ink); stroke-width: 2; }
circle { fill: var(--hue); } .point circle { stroke: transparent; stroke-width: 10; }
rect { fill: var(--hue); opacity: .4; } .solid rect { opacity: 1; stroke: var(--paper); stroke-width: .5; }
:is(.r2, .r4, .r6) circle[r] { fill: var(--paper); stroke: var(--hue); stroke-width: 2; }
.r2 .path { stroke-dasharray: 6 3; } .r3 .path { stroke-dasharray: 2 3; }
.r4 .path { stroke-dasharray: 10 3 2 3; } .r5 .path { stroke-dasharray: 12 6; }
.r6 .path { stroke-dasharray: 2 7; }
.point { outline: none; } .point text { display: none; }
.point:hover text, .point:focus text { display: block; }
.point text, svg .name { fill: var(--ink); stroke: var(--paper); stroke-width: 4; paint-order: stroke;
  pointer-events: none; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; list-style: none; margin: 6px 0; padding: 0; }
.legend li { display: flex; align-items: center; gap: 6px; } .legend svg { flex: none; width: 30px; height: 12px; }
.strips { display: grid; grid-template-columns: fit-content(42%) auto minmax(45%, 1fr); gap: 0 12px;
  align-items: center; font-size: 13px; }
.strips svg { width: calc(100% - 44px); height: 24px; margin: 0 22px; }
.strips .value { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.strips .foot { grid-column: 3; }
@media (max-width: 640px) {
  .strips { grid-template-columns: 1fr auto; }
  .strips svg, .strips .foot { grid-column: 1 / -1; }
  .plot { width: calc(100% - 104px); margin: 14px 32px 22px 72px; }
  svg text { font-size: 11px; } }
)";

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
  if (const std::optional<Document> joint = DescribeTogether(reports)) {
    std::vector<Chart> none;
    const DocumentHtml html = RenderHtml(*joint, none);
    body = "<h1>" + EscapeMarkup(joint->title) + "</h1>\n" + html.findings + html.details;
  }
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
