#include "reports/any_report.h"

#include "reports/formats/exports.h"
#include "reports/formats/json.h"
#include "reports/input/json_visitor.h"

namespace xla_dev {
namespace {

using Body = decltype(AnyReport::body);

// Tries each type of report from `kIndex` on. Throws Json::exception if a part is missing.
template <size_t kIndex = 0>
absl::StatusOr<AnyReport> ReadKind(const Json& json, const std::string& kind) {
  if constexpr (kIndex == std::variant_size_v<Body>) {
    return InvalidArgument("this xla-dev does not know reports of {}; use a later one",
                           Quote(kind));
  } else {
    using Report = std::variant_alternative_t<kIndex, Body>;
    if (std::ranges::count(Report::kTraits.kinds, kind) == 0)
      return ReadKind<kIndex + 1>(json, kind);
    XLA_DEV_ASSIGN_OR_RETURN(Report report, Report::FromJson(json));
    return AnyReport{std::move(report)};
  }
}

}  // namespace

const RunContext& AnyReport::context() const {
  return std::visit([](const auto& one) -> const RunContext& { return one.context; }, body);
}

const ReportTraits& AnyReport::traits() const {
  return *std::visit([]<typename Report>(const Report&) { return &Report::kTraits; }, body);
}

Conclusion AnyReport::conclusion() const {
  return std::visit([](const auto& one) { return one.conclusion(); }, body);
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

std::string AnyReport::ToJson() const {
  return json.empty() ? std::visit([](const auto& one) { return RenderJson(one); }, body) : json;
}

std::string AnyReport::Prometheus(const std::string& run) const {
  const auto render = [&](const auto& one) {
    if constexpr (requires { RenderPrometheus(one, run); }) {
      return RenderPrometheus(one, run);
    } else {
      const std::optional<Verdict> verdict = one.verdict();
      return RenderGauges(one.context, run, !verdict || verdict == Verdict::kPass,
                          MakeReadings(one));
    }
  };
  return std::visit(render, body);
}

std::optional<Document> DescribeTogether(std::span<const AnyReport> reports) {
  const auto describe = [&]<typename Report>(const Report&) -> std::optional<Document> {
    std::vector<const Report*> alike;
    for (const AnyReport& report : reports) {
      if (const auto* const one = std::get_if<Report>(&report.body)) alike.push_back(one);
    }
    if constexpr (requires { DescribeTogether(std::span<const Report* const>(alike)); })
      return DescribeTogether(std::span<const Report* const>(alike));
    return std::nullopt;
  };
  return reports.empty() ? std::nullopt : std::visit(describe, reports.front().body);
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
  const Json json = Json::parse(found.text, nullptr, /*allow_exceptions=*/false);
  try {
    XLA_DEV_ASSIGN_OR_RETURN(reports.emplace_back(), ReadKind(json, found.kind));
  } catch (const Json::exception& error) {
    return InvalidArgument("the report is damaged: {}", DescribeJsonError(error));
  }
  if (runs.ok()) reports.back().stored_run = std::move(runs->front());
  return reports;
}

}  // namespace xla_dev
