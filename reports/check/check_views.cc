#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>

#include "reports/check/check_report.h"
#include "reports/formats/exports.h"
#include "reports/model/lists.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::check {
namespace {

std::vector<std::string> ExplainCheck(const CheckResult& check) {
  std::vector<std::string> lines = {check.message + (check.waived ? " (waived)." : ".")};
  if (check.expected) {
    const CheckKind& kind = check.kind();
    const char* const bound = kind.bound == CheckKind::Bound::kFloor     ? "at least "
                              : kind.bound == CheckKind::Bound::kCeiling ? "at most "
                                                                         : "";
    lines.push_back(fmt::format("Expected: {}{} ({}).", bound,
                                FormatQuantity(kind.quantity, *check.expected), check.source));
  }
  if (!check.advice.cause.empty()) lines.push_back("Probable cause: " + check.advice.cause + ".");
  if (!check.advice.next_step.empty())
    lines.push_back("Next step: " + check.advice.next_step + ".");
  return lines;
}

void AddExplained(const CheckReport& report, CheckStatus status, const char* title,
                  Document& document) {
  Document::List list{title};
  for (const CheckResult& check : report.checks) {
    if (check.status == status)
      list.items.push_back({report.Subject(check) + " " + check.name(), ExplainCheck(check)});
  }
  document.Add(std::move(list));
}

// One line for each reason.
std::vector<std::string> SkipLines(const CheckReport& report) {
  const auto is_skipped = [](const CheckResult& check) {
    return check.status == CheckStatus::kSkip && check.applies;
  };
  const auto reason_of = [](const CheckResult& check) {
    return check.message + (check.waived ? " (waived)" : "");
  };
  std::vector<std::string> lines;
  for (const auto& group : GroupBy(report.checks | std::views::filter(is_skipped), reason_of)) {
    std::vector<std::string> names;
    std::vector<std::string> subjects;
    for (const CheckResult* check : group) {
      AddOnce(names, check->name());
      AddOnce(subjects, report.Subject(*check));
    }
    lines.push_back(fmt::format("{} on {}: {}.", Join(names, ", "), Join(subjects, ", "),
                                reason_of(*group[0])));
  }
  return lines;
}

std::string CheckCell(const CheckResult& check) {
  const std::string value = check.value ? FormatQuantity(check.kind().quantity, *check.value) : "";
  if (check.status == CheckStatus::kPass) return value.empty() ? "pass" : value;
  if (!check.applies) return value.empty() ? "n/a" : "(" + value + ")";
  const char* const word = check.status == CheckStatus::kFail   ? "FAIL"
                           : check.status == CheckStatus::kWarn ? "WARN"
                                                                : "skip";
  return word + (value.empty() ? "" : " " + value);
}

Tone ToneOf(const CheckResult& check) {
  constexpr auto kTones = std::to_array({Tone::kGood, Tone::kUnknown, Tone::kDoubtful, Tone::kBad});
  return check.applies ? kTones.at(static_cast<size_t>(check.status)) : Tone::kPlain;
}

Document::Grid CheckGrid(const CheckReport& report) {
  Document::Grid grid{.rows = {{"check", "expected"}}, .left_columns = 2};
  for (const CheckedDevice& device : report.devices)
    grid.rows[0].push_back(report.Subject({.device = device.ordinal}));
  for (const CheckKind& kind : kCheckKinds) {
    TableRow row = {std::string(kind.name)};
    row.resize(grid.rows[0].size());
    std::vector<std::string> expected;
    for (const CheckResult& check : report.checks) {
      if (check.id != kind.id || !check.device) continue;
      const size_t column = 2 + (report.DeviceOf(check) - report.devices.data());
      row[column] = CheckCell(check);
      grid.shading[{grid.rows.size(), column}] = {ToneOf(check), Join(ExplainCheck(check), " ")};
      if (check.expected) {
        AddOnce(expected, (kind.bound == CheckKind::Bound::kFloor ? "≥ " : "≤ ") +
                              FormatQuantity(kind.quantity, *check.expected));
      }
    }
    row[1] = Join(expected, ", ");
    if (grid.shading.lower_bound({grid.rows.size(), 0}) != grid.shading.end())
      grid.rows.push_back(std::move(row));
  }
  return grid;
}

Document::Grid PeerGrid(const CheckReport& report) {
  Document::Grid grid{.rows = {{"peer copies"}}};
  const double fastest =
      std::ranges::max(report.peers, {}, &PeerCopy::bytes_per_second).bytes_per_second;
  for (const CheckedDevice& from : report.devices) {
    const std::string name = report.Subject({.device = from.ordinal});
    grid.rows[0].push_back("to " + name);
    TableRow& row = grid.rows.emplace_back(TableRow{"from " + name});
    for (const CheckedDevice& to : report.devices) {
      const auto copy = std::ranges::find_if(report.peers, [&](const PeerCopy& one) {
        return one.from == from.ordinal && one.to == to.ordinal;
      });
      if (copy != report.peers.end()) {
        using Shading = Document::Grid::Shading;
        grid.shading[{grid.rows.size() - 1, row.size()}] =
            copy->error.empty() ? Shading{Tone::kGood, "", copy->bytes_per_second / fastest}
                                : Shading{Tone::kBad, copy->error};
      }
      row.push_back(copy == report.peers.end() ? ""
                    : !copy->error.empty()     ? "FAIL"
                                               : (copy->direct ? "" : "by host ") +
                                                 FormatByteRate(copy->bytes_per_second));
    }
  }
  return grid;
}

// What is unknown, and what would settle it.
std::string DescribeUnsettled(const CheckReport& report) {
  const auto first = std::ranges::find_if(report.checks, &CheckResult::Unsettled);
  if (first == report.checks.end() || report.verdict() == Verdict::kFail ||
      !report.context.complete)
    return "";
  const auto others = std::ranges::count_if(report.checks, &CheckResult::Unsettled) - 1;
  return fmt::format("{} {}{} is unsettled: {}. To settle it, {}. Checks: ", report.Subject(*first),
                     first->name(), others > 0 ? fmt::format(", with {} more,", others) : "",
                     first->message,
                     first->advice.next_step.empty() ? "mend that, or waive the check in --limits"
                                                     : first->advice.next_step);
}

std::string CheckHeadline(const CheckReport& report) {
  std::vector<std::string> culprits;
  std::array<size_t, 4> counts{};
  for (const CheckResult& check : report.checks) {
    if (check.Fails(report.strict))
      AddOnce(culprits, (check.device ? "" : "the ") + report.Subject(check));
    counts.at(static_cast<size_t>(check.status)) += check.applies ? 1 : 0;
  }
  return fmt::format(
      "{}{} on {}, {}: {}{}{} passed, {} failed, {} warned, {} skipped.",
      report.of_plugin()              ? "A plug-in"
      : report.level == kPassiveLevel ? "A passive check"
                                      : fmt::format("Level {}", report.level),
      std::string(FactText(report.context.settings, "program").empty() ? "" : " with a program") +
          (report.strict ? ", strict," : ""),
      report.context.host_name, FormatCount(report.devices.size(), "device"),
      report.context.complete ? "" : report.DescribeInterruption() + ". ",
      culprits.empty() ? DescribeUnsettled(report)
                       : Join(culprits, ", ") + " did not pass. Checks: ",
      counts[0], counts[3], counts[2], counts[1]);
}

}  // namespace

Document MakeDocument(const CheckReport& report) {
  Document document{
      .title = "xla-dev check", .verdict = report.verdict(), .headline = CheckHeadline(report)};
  AddExplained(report, CheckStatus::kFail, "Failed", document);
  AddExplained(report, CheckStatus::kWarn, "Warnings", document);
  document.AddList("Skipped, so unknown", SkipLines(report));

  std::vector<std::string> node;
  for (const CheckResult& check : report.checks) {
    if (!check.device && check.status == CheckStatus::kPass) node.push_back(check.message);
  }
  for (const CheckedDevice& device : report.devices) node.push_back(device.headline);
  document.AddList(report.of_plugin() ? "Passed" : "Node", node);
  if (!report.devices.empty() && !report.of_plugin())
    document.blocks.emplace_back(CheckGrid(report));
  if (!report.peers.empty()) document.blocks.emplace_back(PeerGrid(report));
  if (std::ranges::any_of(report.checks, [](const CheckResult& one) {
        return !one.applies && one.value && one.device;
      })) {
    document.AddParagraph(
        "A figure in brackets has no expected value here. xla-dev fleet compares it, and "
        "--limits can bound it.");
  }
  document.AddParagraph("Not tested: " + Join(report.not_tested, "; ") + ".");
  return document;
}

std::vector<JunitCase> MakeJunitCases(const CheckReport& report) {
  using enum JunitCase::Result;
  // With one GPU a rank, every card is device 0, and GitLab shows only the first of equal names.
  const std::string rank = FactText(report.context.settings, "rank");
  const std::string node = report.context.host_name + (rank.empty() ? "" : ".rank" + rank);
  std::vector<JunitCase> cases;
  if (!report.context.complete)
    cases.push_back({node, "the check as a whole", kError, "It was interrupted."});
  for (const CheckResult& check : report.checks) {
    cases.push_back({node + "." + report.Subject(check), check.name(),
                     check.Fails(report.strict)           ? kFailure
                     : check.Unsettled()                  ? kError
                     : check.status == CheckStatus::kSkip ? kSkipped
                                                          : kPassed,
                     fmt::format("{}: {}", NameOf(check.status), Join(ExplainCheck(check), " "))});
  }
  return cases;
}

std::vector<Chart> MakeCharts(const CheckReport& report) {
  struct Gauge {
    const char* title;
    Quantity quantity;
    std::optional<double> (*read)(const BurnInPoint&);
  };
  const auto gauges = std::to_array<Gauge>({
      {"Throughput", Quantity::kFlopRate,
       [](const BurnInPoint& point) { return std::optional(point.flops_per_second); }},
      {"Temperature", Quantity::kCelsius, [](const BurnInPoint& point) { return point.celsius; }},
      {"Power", Quantity::kWatts, [](const BurnInPoint& point) { return point.watts; }},
      {"Clock", Quantity::kMegahertz, [](const BurnInPoint& point) { return point.megahertz; }},
  });
  std::vector<Chart> charts;
  for (const Gauge& gauge : gauges) {
    Plot plot{{"time since it began", Quantity::kTime}, {Lowercase(gauge.title), gauge.quantity}};
    for (const BurnInPoint& point : report.burn_in) {
      const std::optional<double> value = gauge.read(point);
      if (!value) continue;
      plot.LineNamed(report.Subject({.device = point.device}))
          .points.push_back({1e9 * point.seconds, *value});
    }
    if (!plot.lines.empty()) charts.push_back({"Burn-in", gauge.title, "", std::move(plot)});
  }
  return charts;
}

std::vector<Reading> MakeReadings(const CheckReport& report) {
  std::vector<Reading> readings;
  for (const CheckResult& check : report.checks) {
    if (!check.value) continue;
    readings.push_back(
        {report.Subject(check) + " " + check.name(), check.kind().quantity, *check.value});
  }
  return readings;
}

Sheet MakeSheet(const CheckReport& report) {
  using Cell = Sheet::Cell;
  Sheet sheet{{"host", "device", "uuid", "name", "status", "fails", "applies", "waived", "value",
               "expected", "unit", "source", "message", "cause", "next_step", "unsettled"}};
  const Cell host = Cell::Text(report.context.host_name);
  if (!report.context.complete) {
    sheet.AddRow({{"host", host},
                  {"name", Cell::Text("complete")},
                  {"status", Cell::Text("fail")},
                  {"fails", Cell::Flag(true)},
                  {"applies", Cell::Flag(true)},
                  {"waived", Cell::Flag(false)},
                  {"message", Cell::Text("the check was interrupted")}});
  }
  for (const CheckResult& check : report.checks) {
    const CheckedDevice* const device = report.DeviceOf(check);
    sheet.rows.push_back(
        {host, Cell::Number(check.device), Cell::Text(device != nullptr ? device->uuid : ""),
         Cell::Text(check.name()), Cell::Text(NameOf(check.status)),
         Cell::Flag(check.Fails(report.strict)), Cell::Flag(check.applies),
         Cell::Flag(check.waived), Cell::Number(check.value), Cell::Number(check.expected),
         Cell::Text(UnitName(check.kind().quantity)), Cell::Text(check.source),
         Cell::Text(check.message), Cell::Text(check.advice.cause),
         Cell::Text(check.advice.next_step), Cell::Flag(check.Unsettled())});
  }
  return sheet;
}

std::string RenderPrometheus(const CheckReport& report, const std::string& /*run*/) {
  const std::string node =
      fmt::format(R"(node="{}",platform="{}")", LabelValue(report.context.host_name),
                  LabelValue(report.context.platform));
  const auto labels = [&](const CheckResult& check) {
    const CheckedDevice* const device = report.DeviceOf(check);
    return fmt::format(R"({},check="{}",device="{}",uuid="{}")", node, check.name(),
                       check.device ? std::to_string(*check.device) : "",
                       device == nullptr ? "" : LabelValue(device->uuid));
  };
  // Ranks on one node each write a file, and the collector refuses a series that appears twice.
  const std::string rank = FactText(report.context.settings, "rank");
  const std::string own = rank.empty() ? "" : fmt::format(R"(,rank="{}")", LabelValue(rank));

  std::string text;
  const auto add = [&](std::string_view name, const std::string& series, double value) {
    text += fmt::format("xla_dev_check_{}{{{}{}}} {}\n", name, series, own, value);
  };
  text += GaugeHeader("check_passed", "1 if the last check of the node passed.");
  add("passed", node, report.verdict() == Verdict::kPass ? 1 : 0);
  text += GaugeHeader("check_level", "The level of the last check.");
  add("level", node, report.level);
  text += GaugeHeader("check_timestamp_seconds", "When it ended.");
  add("timestamp_seconds", node, report.context.finished);
  text += GaugeHeader("check_status",
                      "0 pass, 1 skip, 2 warn, 3 fail. A check that does not apply is left out.");
  for (const CheckResult& check : report.checks) {
    if (check.applies) add("status", labels(check), static_cast<int>(check.status));
  }
  for (const auto& [name, member] :
       {std::pair{"value", &CheckResult::value}, {"expected", &CheckResult::expected}}) {
    text += GaugeHeader(fmt::format("check_{}", name), "In the unit that the label names.");
    for (const CheckResult& check : report.checks) {
      if (!(check.*member)) continue;
      const auto [unit, value] = InBaseUnit(check.kind().quantity, *(check.*member));
      add(name, fmt::format(R"({},unit="{}")", labels(check), unit), value);
    }
  }
  return text;
}

}  // namespace xla_dev::check
