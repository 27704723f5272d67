#include "app/cli/publish.h"

#include <cstdlib>
#include <filesystem>

#include "app/cli/console.h"
#include "app/cli/redact.h"
#include "reports/formats/text.h"
#include "system/output_file.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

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

std::vector<Document> DocumentsOf(std::span<const AnyReport> reports,
                                  Together together = Together::kOverlaid) {
  std::vector<Document> documents;
  std::vector<const AnyReport*> runs;
  for (const AnyReport& report : reports) {
    if (together == Together::kAsTrend && report.kind() == "bench") runs.push_back(&report);
  }
  if (std::optional<Document> trend = DescribeTrend(Trend(runs)))
    documents.push_back(*std::move(trend));
  for (const AnyReport& report : reports) {
    Document& document = documents.emplace_back(report.document());
    if (reports.size() > 1) document.headline = report.source + ": " + document.headline;
  }
  return documents;
}

std::string JoinTexts(std::span<const AnyReport> reports, Together together = Together::kOverlaid) {
  std::vector<std::string> parts;
  for (const Document& document : DocumentsOf(reports, together))
    parts.push_back(RenderText(document, OutputHasColour()));
  return Join(parts, "\n");
}

// The `run` label is the name of the .prom file in the report's command, so `report` keeps it.
std::string RunName(const AnyReport& report, std::string path) {
  for (const std::string& word : report.context().command) {
    if (word.ends_with(".prom"))
      path = word.substr(word.starts_with("--out=") ? word.find('=') + 1 : 0);
  }
  return std::filesystem::path(path).stem();
}

}  // namespace

std::string Render(std::span<const AnyReport> reports, const Output& output, Together together) {
  switch (output.format) {
    case Format::kHtml:
      return RenderPage(reports, together);
    case Format::kCsv:
      return RenderCsv(JoinSheets(reports));
    case Format::kJunit:
      return JoinJunit(reports);
    case Format::kPrometheus:
      return reports[0].Prometheus(RunName(reports[0], output.path));
    case Format::kMarkdown:
      return RenderMarkdown(DocumentsOf(reports, together));
    default:
      return JoinTexts(reports, together);
  }
}

int ExitCodeOf(Verdict verdict, bool written) {
  if (verdict == Verdict::kFail) return kExitFinding;
  if (!written) return kExitUsage;
  return verdict == Verdict::kPass ? kExitOk : kExitInconclusive;
}

bool Publish(const AnyReport& report, const Outputs& outputs,
             absl::FunctionRef<std::string(Format)> render_own) {
  const std::span reports(&report, 1);
  // A closed standard output must not lose the report, or change the verdict.
  if (!outputs.takes_standard_output()) Print(JoinTexts(reports)).IgnoreError();
  if (const char* const path = std::getenv("GITHUB_STEP_SUMMARY"); path != nullptr && *path != 0) {
    const absl::Status status =
        AppendToFile(path, Redact("\n" + RenderMarkdown(DocumentsOf(reports))));
    if (!status.ok()) Warn("GITHUB_STEP_SUMMARY: " + Message(status));
  }
  const Outputs::Written written = outputs.Write(report.context().date, [&](const Output& output) {
    return IsView(output.format) ? Render(reports, output) : render_own(output.format);
  });
  if (!outputs.takes_standard_output() && !written.summary.empty()) {
    Print("\n" + written.summary).IgnoreError();
  }
  return written.ok;
}

}  // namespace xla_dev
