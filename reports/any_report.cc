#include "reports/any_report.h"

#include "reports/formats/prometheus.h"

namespace xla_dev {

const RunContext& AnyReport::context() const {
  return std::visit([](const auto& one) -> const RunContext& { return one.context; }, body);
}

std::string AnyReport::kind() const {
  if (const auto* const comparison = std::get_if<ComparisonReport>(&body)) return comparison->kind;
  if (std::holds_alternative<BenchRecord>(body)) return "bench";
  return std::holds_alternative<CheckReport>(body) ? "check" : "fleet";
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
  if (const auto* const check = std::get_if<CheckReport>(&body)) return RenderPrometheus(*check);
  const std::optional<Verdict> verdict =
      std::visit([](const auto& one) -> std::optional<Verdict> { return one.verdict(); }, body);
  return RenderGauges(kind(), run, context(), !verdict || verdict == Verdict::kPass, readings());
}

}  // namespace xla_dev
