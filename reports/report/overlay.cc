#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "reports/report/page.h"
#include "reports/stats/statistics.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

void AddPicture(Plot& plot, Plot more, int report) {
  for (Plot::Line& line : more.lines) plot.lines.emplace_back(std::move(line)).report = report;
}

// Rows of one name stay together.
void AddPicture(Strips& strips, Strips more, int report) {
  std::map<std::string, size_t> places;
  for (Strips::Row& row : more.rows) strips.rows.emplace_back(std::move(row)).report = report;
  for (const Strips::Row& row : strips.rows) places.emplace(row.name, places.size());
  std::ranges::stable_sort(strips.rows, {},
                           [&](const Strips::Row& row) { return places[row.name]; });
}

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

// The newest value over the median of those before it, on the line where that is furthest from 1.
std::optional<double> LatestChange(const Plot& plot) {
  std::optional<double> furthest;
  for (const Plot::Line& line : plot.lines) {
    if (line.points.size() < 2) continue;
    std::vector<double> earlier;
    for (const Plot::Point& point : line.points) earlier.push_back(point.y);
    earlier.pop_back();
    const double before = Median(earlier);
    const double change = line.points.back().y == before ? 1 : line.points.back().y / before;
    if (change >= 0 && (!furthest || std::abs(std::log(change)) > std::abs(std::log(*furthest)))) {
      furthest = change;
    }
  }
  return furthest;
}

}  // namespace

std::vector<Chart> Overlay(std::span<const AnyReport* const> reports) {
  std::vector<Chart> charts;
  for (size_t i = 0; i < reports.size(); ++i) {
    for (Chart& chart : reports[i]->charts()) {
      auto shared = std::ranges::find_if(charts, [&](const Chart& one) {
        return one.title == chart.title && one.picture.index() == chart.picture.index();
      });
      const bool is_new = shared == charts.end();
      if (is_new) shared = charts.insert(shared, chart);
      std::visit(
          [&]<typename Picture>(Picture& picture) {
            if constexpr (std::is_same_v<Picture, Plot>) {
              if (is_new) picture.lines.clear();
            } else if (is_new) {
              picture.rows.clear();
            }
            AddPicture(picture, std::get<Picture>(std::move(chart.picture)),
                       static_cast<int>(i) + 1);
          },
          shared->picture);
    }
  }
  return charts;
}

std::vector<Chart> Trend(std::span<const AnyReport* const> reports) {
  std::map<std::string, Plot> plots;
  for (const AnyReport* report : reports) {
    const std::string machine = MachineName(*report);
    const double date = report->context().Seconds().value_or(0);
    for (const Reading& reading : report->readings()) {
      const char* const title = reading.quantity == Quantity::kTime ? "time"
                                : reading.quantity == Quantity::kFactor
                                    ? "cost of NEW over that of BASE"
                                    : "value";
      const Plot axes{{"date (UTC)", Quantity::kDate, ChartAxis::Spacing::kLinear},
                      {title, reading.quantity}};
      plots.try_emplace(reading.name, axes)
          .first->second.LineNamed(machine)
          .points.push_back({date, reading.value});
    }
  }
  std::multimap<double, Chart, std::greater<>> by_movement;
  for (auto& [name, plot] : plots) {
    const std::optional<double> change = LatestChange(plot);
    const std::string caption = !change || !std::isfinite(*change)
                                    ? ""
                                    : fmt::format("The latest is {} the median of those before it.",
                                                  FormatQuantity(Quantity::kFactor, *change));
    by_movement.emplace(std::abs(std::log(change.value_or(1))),
                        Chart{"Trend, largest movement first", name, caption, std::move(plot)});
  }
  std::vector<Chart> charts;
  for (auto& entry : by_movement) charts.push_back(std::move(entry.second));
  return charts;
}

}  // namespace xla_dev
