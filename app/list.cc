#include "app/commands.h"
#include "app/console.h"
#include "measure/catalog_json.h"
#include "reports/table.h"
#include "scenarios/catalog.h"

namespace xla_dev {

int Run(const ListCommand& command) {
  const Catalog catalog = BenchCatalog();
  if (command.json) return PrintResult(RenderCatalogJson(catalog));
  std::string text;
  for (const Scenario& scenario : catalog) {
    text += fmt::format("{}  {}\n", scenario.name, scenario.question);
    for (const Axis& axis : scenario.axes) {
      text += Wrap(fmt::format("  {:<15}", axis.name),
                   fmt::format("{}: {}", axis.DescribeValues(), axis.help));
    }
    text += '\n';
  }
  return PrintResult(text + "Choose values with: xla-dev bench SCENARIO --set AXIS=V1,V2\n");
}

}  // namespace xla_dev
