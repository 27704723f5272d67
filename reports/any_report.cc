#include "reports/any_report.h"

#include "reports/formats/json.h"
#include "reports/formats/prometheus.h"
#include "reports/input/json_visitor.h"

namespace xla_dev {
namespace {

template <typename Body>
absl::StatusOr<AnyReport> AsAny(absl::StatusOr<Body> body) {
  XLA_DEV_RETURN_IF_ERROR(body.status());
  return AnyReport{*std::move(body)};
}

absl::StatusOr<AnyReport> ReportOfKind(const Json& json, const std::string& kind) {
  try {
    if (kind == "bench") return AnyReport{bench::ReportFrom(json)};
    if (kind == "gate" || kind == "compare") return AsAny(gate::ComparisonReportFrom(json));
    if (kind == "history") return AsAny(history::HistoryReportFrom(json));
    if (kind == "check") return AsAny(check::CheckReportFrom(json));
    if (kind == "fleet") return AsAny(check::FleetReportFrom(json));
    return InvalidArgument("this xla-dev does not know reports of {}; use a later one",
                           Quote(kind));
  } catch (const Json::exception& error) {
    return InvalidArgument("the report is damaged: {}", DescribeJsonError(error));
  }
}

}  // namespace

const RunContext& AnyReport::context() const {
  return std::visit([](const auto& one) -> const RunContext& { return one.context; }, body);
}

std::string AnyReport::kind() const {
  if (const auto* const comparison = std::get_if<gate::ComparisonReport>(&body))
    return comparison->kind;
  if (std::holds_alternative<bench::Report>(body)) return "bench";
  if (std::holds_alternative<history::HistoryReport>(body)) return "history";
  return std::holds_alternative<check::CheckReport>(body) ? "check" : "fleet";
}

Document AnyReport::document() const {
  return std::visit([](const auto& one) { return MakeDocument(one); }, body);
}

std::vector<Chart> AnyReport::charts() const {
  return std::visit([](const auto& one) { return MakeCharts(one); }, body);
}

std::vector<Reading> AnyReport::readings() const {
  return std::visit([](const auto& one) { return MakeReadings(one); }, body);
}

Sheet AnyReport::sheet() const {
  return std::visit([](const auto& one) { return MakeSheet(one); }, body);
}

std::vector<JunitCase> AnyReport::junit_cases() const {
  return std::visit([](const auto& one) { return MakeJunitCases(one); }, body);
}

std::string AnyReport::Prometheus(const std::string& run) const {
  if (const auto* const check = std::get_if<check::CheckReport>(&body))
    return RenderPrometheus(*check);
  const std::optional<Verdict> verdict =
      std::visit([](const auto& one) -> std::optional<Verdict> { return one.verdict(); }, body);
  const auto* const comparison = std::get_if<gate::ComparisonReport>(&body);
  return RenderGauges(kind(), run, context(), !verdict || verdict == Verdict::kPass, readings()) +
         (comparison != nullptr ? RenderInfoGauges(*comparison, run) : "");
}

absl::StatusOr<std::vector<AnyReport>> ParseReports(const FoundReport& found) {
  absl::StatusOr<std::vector<StoredRun>> runs = ParseRuns(found);
  std::vector<AnyReport> reports;
  if (found.kind.empty()) {
    XLA_DEV_RETURN_IF_ERROR(runs.status());
    for (StoredRun& run : *runs) {
      if (!run.samples.empty())
        reports.push_back({.body = bench::ReportFrom(run), .stored_run = std::move(run)});
    }
    if (reports.empty()) return InvalidArgument("it has no benchmarks");
    return reports;
  }
  XLA_DEV_RETURN_IF_ERROR(SyntaxChecker(found.text, found.origin).Visit());
  XLA_DEV_ASSIGN_OR_RETURN(
      reports.emplace_back(),
      ReportOfKind(Json::parse(found.text, nullptr, /*allow_exceptions=*/false), found.kind));
  if (runs.ok()) reports.back().stored_run = std::move(runs->front());
  return reports;
}

}  // namespace xla_dev
