#include <algorithm>
#include <map>

#include "reports/report/page.h"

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

}  // namespace xla_dev
