#include "app/publish.h"

#include <cstdlib>

#include "app/console.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"

namespace xla_dev {
namespace {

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

std::string JoinDocuments(std::span<const AnyReport> reports, Format format) {
  std::vector<std::string> parts;
  for (const AnyReport& report : reports) {
    Document document = report.document();
    if (reports.size() > 1) document.headline = report.source + ": " + document.headline;
    parts.push_back(format == Format::kMarkdown ? RenderMarkdown(document)
                                                : RenderText(document, OutputHasColour()));
  }
  return Join(parts, "\n");
}

}  // namespace

std::string Render(std::span<const AnyReport> reports, Format format, Together together) {
  switch (format) {
    case Format::kHtml:
      return RenderPage(reports, together);
    case Format::kCsv:
      return RenderCsv(JoinSheets(reports));
    case Format::kJunit:
      return JoinJunit(reports);
    case Format::kPrometheus:
      return reports[0].Prometheus();
    default:
      return JoinDocuments(reports, format);
  }
}

bool Publish(const AnyReport& report, const Outputs& outputs,
             absl::FunctionRef<std::string(Format)> render_own) {
  const std::span reports(&report, 1);
  // A reader that has gone away is no reason to lose the report, or to change the verdict.
  if (!outputs.takes_standard_output()) Print(Render(reports, Format::kConsole)).IgnoreError();
  if (const char* const path = std::getenv("GITHUB_STEP_SUMMARY"); path != nullptr && *path != 0) {
    const absl::Status status = AppendToFile(path, "\n" + Render(reports, Format::kMarkdown));
    if (!status.ok()) Warn("GITHUB_STEP_SUMMARY: " + Message(status));
  }
  const Outputs::Written written = outputs.Write(report.context().date, [&](Format format) {
    return IsView(format) ? Render(reports, format) : render_own(format);
  });
  if (!outputs.takes_standard_output() && !written.summary.empty()) {
    Print("\n" + written.summary).IgnoreError();
  }
  return written.ok;
}

}  // namespace xla_dev
