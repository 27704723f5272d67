#include <algorithm>

#include "app/cli/commit_order.h"
#include "app/cli/console.h"
#include "app/cli/outputs.h"
#include "app/commands.h"
#include "reports/report/reports.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

constexpr const char* kReportExamples = R"(Examples:
  xla-dev report run.json --out page.html
      Draws any report, or a run of another benchmark tool, as one file that works offline.
  xla-dev report before.json after.json --out page.html
      Overlays up to six reports.
  xla-dev report nightly/ --out trend.html --out trend.csv
      Shows each figure over time, newest step first, and puts all rows into one table.

The exit status says whether the files were written, whatever the reports' verdicts are.)";

struct ReportFlags {
  std::vector<std::string> reports;
  std::vector<std::string> outs;
};

absl::Status CheckFormatsFit(const Outputs& outputs, const std::vector<AnyReport>& reports) {
  if (reports.size() > 1 && (outputs.Has(Format::kJson) || outputs.Has(Format::kPrometheus))) {
    return InvalidArgument("JSON and .prom hold one report, and there are {}", reports.size());
  }
  if (outputs.Has(Format::kJson) && reports[0].json.empty()) {
    return InvalidArgument("{} is not one of xla-dev's JSON reports, and cannot be made into one",
                           Quote(reports[0].source));
  }
  const auto other = std::ranges::find_if(reports, [&](const AnyReport& report) {
    return report.body.index() != reports[0].body.index();
  });
  if (!outputs.Has(Format::kCsv) || other == reports.end()) return absl::OkStatus();
  return InvalidArgument("a CSV holds reports of one kind, but {} is of {} and {} of {}",
                         Quote(reports[0].source), reports[0].kind(), Quote(other->source),
                         other->kind());
}

absl::StatusOr<int> Convert(const ReportFlags& flags) {
  ReleaseStopSignals();
  Outputs outputs("report");
  XLA_DEV_RETURN_IF_ERROR(outputs.AddByExtension(flags.outs));
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(flags.reports));
  const auto rank_commits = [&](const std::vector<std::string>& commits) {
    const absl::StatusOr<CommitOrder> order =
        commits.size() < 2 ? CommitOrder() : AskGitForOrder(commits, {".", flags.reports.front()});
    if (!order.ok())
      Warn(fmt::format("The trend is by date, because {}.", Message(order.status())));
    if (order.ok() && !order->warning.empty()) Warn(order->warning);
    return order.value_or(CommitOrder()).commits;
  };
  XLA_DEV_ASSIGN_OR_RETURN(const StoredReports stored,
                           ReadReports(flags.reports, outputs.Has(Format::kJson), rank_commits));
  const Together together = stored.from_folder ? Together::kAsTrend : Together::kOverlaid;
  std::ranges::for_each(stored.warnings, Warn);
  if (flags.outs.empty())
    return PrintResult(Render(stored.reports, {"-", Format::kConsole}, together));

  std::vector<std::string> files;
  for (const AnyReport& report : stored.reports) files.push_back(report.source);
  XLA_DEV_RETURN_IF_ERROR(outputs.Check(files));
  XLA_DEV_RETURN_IF_ERROR(CheckFormatsFit(outputs, stored.reports));
  const Outputs::Written written = outputs.WriteOnly(
      [&](const Output& output) { return Render(stored.reports, output, together); });
  if (!outputs.takes_standard_output()) Print(written.summary).IgnoreError();
  return ExitStatusOf(Conclusion::kSound, written.ok);
}

}  // namespace

Command ReportCommand() {
  const auto flags = std::make_shared<ReportFlags>();
  return {"report",
          "Turn stored reports into a page, or into another format",
          {
              {"reports", "PATH", &flags->reports,
               "Reports to overlay, or a folder of them for a trend", /*required=*/true},
              OutFlag(flags->outs, " (default: print the report)"),
          },
          kReportExamples,
          [flags] { return Convert(*flags); }};
}

}  // namespace xla_dev
