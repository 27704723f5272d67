#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/console.h"
#include "app/cli/publish.h"
#include "reports/report/read_reports.h"
#include "system/stop_signal.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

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

absl::StatusOr<int> Convert(const ReportCommand& command) {
  Outputs outputs("report");
  RETURN_IF_ERROR(outputs.AddByExtension(command.outs));
  RETURN_IF_ERROR(outputs.Check(command.reports));
  ASSIGN_OR_RETURN(const StoredReports stored,
                   ReadReports(command.reports, outputs.Has(Format::kJson)));
  std::ranges::for_each(stored.warnings, Warn);
  if (command.outs.empty()) return PrintResult(Render(stored.reports, {"-", Format::kConsole}));

  std::vector<std::string> files;
  for (const AnyReport& report : stored.reports) files.push_back(report.source);
  RETURN_IF_ERROR(outputs.Check(files));
  RETURN_IF_ERROR(CheckFormatsFit(outputs, stored.reports));
  const Together together = stored.from_folder ? Together::kAsTrend : Together::kOverlaid;
  const Outputs::Written written = outputs.WriteOnly([&](const Output& output) {
    return IsView(output.format) ? Render(stored.reports, output, together)
                                 : stored.reports[0].json;
  });
  if (!outputs.takes_standard_output()) Print(written.summary).IgnoreError();
  return written.ok ? kExitOk : kExitUsage;
}

}  // namespace

int Run(const ReportCommand& command) {
  ReleaseStopSignals();
  return ExitCodeOf(Convert(command));
}

}  // namespace xla_dev
