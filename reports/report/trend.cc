#include <algorithm>
#include <set>

#include "reports/report/page.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// A line is one kind of hardware, since CI runners change their names. Only `check` is about the
// one machine.
std::string MachineName(const AnyReport& report) {
  const RunContext& context = report.context();
  std::vector<std::string> parts = {report.kind() == "check" ? context.host_name : ""};
  if (context.platform != "host" && !context.devices.empty())
    parts.push_back(FactText(context.devices[0], "name"));
  parts.push_back(FactText(context.host, "cpu"));
  if (const std::string cores = FactText(context.host, "cores"); !cores.empty())
    parts.push_back(cores + " cores");
  std::erase(parts, "");
  return Join(parts, ", ");
}

}  // namespace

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
    if (!std::holds_alternative<bench::Report>(report->body)) {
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

}  // namespace xla_dev
