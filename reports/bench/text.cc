#include "reports/formats/text.h"

#include <algorithm>

#include "reports/bench/report.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {
namespace {

bool IsOurs(const Report& report) { return !report.context.version.empty(); }

std::string Heading(const std::string& title, const std::string& question, bool colour) {
  return fmt::format("{}  {}\n", Styled(title, TextStyle::kBold, colour), question);
}

std::string FindingText(const Finding& finding) {
  return Wrap("  • ", finding.text) +
         (finding.advice.empty() ? "" : Wrap("    → ", finding.advice));
}

std::string FailuresText(const Report& section, bool colour) {
  std::string text;
  for (const Entry& one : section.entries) {
    if (one.error)
      text += Styled(Wrap("  FAILED ", one.name + ": " + *one.error), TextStyle::kRed, colour);
  }
  return text;
}

// One list for each scenario on each device, under its question.
std::vector<Document::List> MakeAnswers(const Report& report) {
  std::vector<Document::List> lists;
  for (const Finding& one : report.findings) {
    if (!one.is_answer) continue;
    const std::string topic = one.Topic() + OnDevice(report, one.device);
    if (lists.empty() || lists.back().topic != topic) {
      const auto table = report.tables.find(one.Topic());
      lists.push_back(
          {.title = table == report.tables.end() ? topic : topic + ": " + table->second.question,
           .topic = topic});
    }
    lists.back().items.push_back({"", {one.text}});
    if (!one.advice.empty()) lists.back().items.back().lines.push_back("→ " + one.advice);
  }
  return lists;
}

}  // namespace

std::string RenderAnswers(const std::string& title, const std::string& question,
                          const Report& section, bool colour) {
  std::string text = Heading(title, question, colour);
  for (const Finding& one : section.findings) {
    if (one.is_answer) text += FindingText(one);
  }
  if (const std::vector<Skipped>& all = section.skipped; !all.empty()) {
    text += Wrap("  skipped ",
                 fmt::format("{}{}: {}", all.front().name,
                             all.size() > 1 ? fmt::format(" and {} more", all.size() - 1) : "",
                             all.front().reason));
  }
  return text + FailuresText(section, colour);
}

std::string RenderSection(const std::string& title, const std::string& question,
                          const Report& section, bool colour) {
  std::string text = "\n" + Heading(title, question, colour);
  std::string notes;
  for (const Finding& one : section.findings)
    (one.ratio || one.is_answer ? text : notes) += FindingText(one);
  notes += FailuresText(section, colour);
  for (const Skipped& one : section.skipped)
    notes += Wrap("  skipped ", one.name + ": " + one.reason);

  for (const Document::Grid& table : MakeTables(section)) {
    text += "\n" + RenderTable(table.rows, table.left_columns);
    if (!table.caption.empty()) text += Wrap("  ", table.caption);
  }
  return notes.empty() ? text : text + "\n" + notes;
}

std::string RenderTally(const Report& report) {
  const auto failed =
      std::ranges::count_if(report.entries, [](const Entry& one) { return one.error.has_value(); });
  const auto unsettled = std::ranges::count_if(report.findings, &Finding::unsettled);
  return fmt::format(
      "{}{} measured, {} skipped, {} failed{}",
      report.context.complete ? "" : "Interrupted: ", std::ssize(report.entries) - failed,
      report.skipped.size(), failed, unsettled > 0 ? fmt::format(", {} unsettled", unsettled) : "");
}

Document MakeDocument(const Report& report) {
  Document::List failed{"Failed"};
  Document::List findings{"Findings"};
  Document::List skipped{"Skipped"};
  Document::List notes{"Notes"};
  for (const Entry& one : report.entries) {
    if (one.error) failed.items.push_back({one.name, {*one.error}});
  }
  for (const Finding& one : report.findings) {
    if (one.is_answer) continue;
    (one.ratio ? findings : notes)
        .items.push_back({one.Topic() + OnDevice(report, one.device), {one.text}});
  }
  for (const Skipped& one : report.skipped) skipped.items.push_back({one.name, {one.reason}});

  const bool has_runtime =
      std::ranges::count(report.entries, EngineKind::kRuntime, &Entry::engine) > 0;
  Document document{
      .title = IsOurs(report) ? "xla-dev bench" : "Benchmarks",
      .verdict = report.verdict(),
      .headline = RenderTally(report) +
                  (IsOurs(report)
                       ? ". Ranges are 95% intervals. " +
                             DescribeEngines(report.context, has_runtime || report.entries.empty())
                       : ".")};
  document.Add(std::move(failed));
  document.AddList("Warnings", report.warnings);
  for (Document::List& answers : MakeAnswers(report)) document.Add(std::move(answers));
  document.Add(std::move(findings));
  document.Add(std::move(skipped));
  std::ranges::move(MakeTables(report), std::back_inserter(document.blocks));
  document.Add(std::move(notes));
  return document;
}

}  // namespace xla_dev::bench
