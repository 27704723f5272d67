#include "app/cli/console.h"
#include "app/commands.h"
#include "reports/formats/text.h"
#include "scenarios/bench/catalog.h"
#include "scenarios/bench/harness/scenario.h"

namespace xla_dev::bench {
namespace {

int List(bool json) {
  const Catalog catalog = BenchCatalog();
  if (json) return PrintResult(RenderCatalogJson(catalog));
  std::string text;
  for (const Scenario& scenario : catalog) {
    text += fmt::format("{}  {}\n", scenario.Topic(), scenario.question);
    for (const Axis& axis : scenario.axes) {
      text += Wrap(fmt::format("  {:<15}", axis.name),
                   fmt::format("{}: {}", axis.DescribeValues(), axis.help));
    }
    text += '\n';
  }
  return PrintResult(text + "Choose values with: xla-dev bench SCENARIO --set AXIS=V1,V2\n");
}

}  // namespace

Command ListCommand() {
  const auto json = std::make_shared<bool>();
  return {"list",
          "Show the scenarios and their axes",
          {{"--json", "", json.get(), "Print JSON"}},
          "",
          [json] { return List(*json); }};
}

}  // namespace xla_dev::bench
