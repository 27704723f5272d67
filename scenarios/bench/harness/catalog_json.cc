#include "scenarios/bench/harness/catalog_json.h"

#include "reports/formats/json.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {

std::string RenderCatalogJson(const Catalog& catalog) {
  Json scenarios = Json::array();
  for (const Scenario& scenario : catalog) {
    Json axes = Json::array();
    for (const Axis& axis : scenario.axes) {
      const bool chosen = axis.quantity == Quantity::kNone;
      axes.push_back({{"name", axis.name},
                      {"help", axis.help},
                      {"type", chosen ? "choice" : Lowercase(axis.DescribeValues())}});
      if (chosen) axes.back()["values"] = axis.words;
    }
    scenarios.push_back({{"name", scenario.name}, {"question", scenario.question}, {"axes", axes}});
  }
  return DumpJson({{"scenarios", scenarios}});
}

}  // namespace xla_dev::bench
