#include <algorithm>
#include <cmath>
#include <map>

#include "reports/report/page.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// As `history` has it under the default threshold.
constexpr double kLeastTrendStep = 0.03;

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
  std::vector<history::Subject> subjects;
  std::map<std::string, size_t> by_name;
  std::vector<history::Run> runs;
  for (const AnyReport* report : reports) {
    const RunContext& context = report->context();
    if (!report->IsInTrend()) continue;
    history::Run& run = runs.emplace_back(history::Run{.commit = context.commit,
                                                       .date = context.date,
                                                       .rank = report->commit_rank,
                                                       .hardware = MachineName(*report),
                                                       .mhz = context.mhz_per_cpu});
    for (const Reading& reading : report->readings()) {
      const auto [entry, unseen] = by_name.try_emplace(reading.name, subjects.size());
      run.values.push_back({entry->second, reading.value});
      if (!unseen) continue;
      subjects.push_back({reading.name, reading.label, reading.quantity, IsRate(reading.quantity),
                          std::log1p(kLeastTrendStep)});
    }
  }
  return history::FindSteps(std::move(subjects), runs);
}

std::optional<Document> DescribeTrend(const history::History& trend) {
  std::vector<Document::Block> blocks = MakeBlocks(trend);
  if (blocks.empty()) return std::nullopt;
  return Document{.title = "Trend",
                  .headline = "Steps, worst first. xla-dev history judges them by a policy.",
                  .blocks = std::move(blocks)};
}

}  // namespace xla_dev
