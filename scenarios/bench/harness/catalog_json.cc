#include "scenarios/bench/harness/catalog_json.h"

#include <nlohmann/json.hpp>

#include "xla_dev/base/text.h"

namespace xla_dev {

std::string RenderCatalogJson(const Catalog& catalog) {
  using Json = nlohmann::ordered_json;
  Json scenarios = Json::array();
  for (const Scenario& scenario : catalog) {
    Json axes = Json::array();
    for (const Axis& axis : scenario.axes) {
      const bool chosen = axis.unit == Unit::kWord;
      axes.push_back({{"name", axis.name},
                      {"help", axis.help},
                      {"type", chosen ? "choice" : Lowercase(axis.DescribeValues())}});
      if (chosen) axes.back()["values"] = axis.words;
    }
    scenarios.push_back({{"name", scenario.name}, {"question", scenario.question}, {"axes", axes}});
  }
  return Json{{"scenarios", scenarios}}.dump(2) + "\n";
}

}  // namespace xla_dev
