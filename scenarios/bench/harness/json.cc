#include "reports/formats/json.h"

#include "scenarios/bench/collectives/session.h"
#include "scenarios/bench/harness/protocol.h"
#include "scenarios/bench/harness/scenario.h"
#include "scenarios/engine/messages_json.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {

XLA_DEV_FIELDS(Param, name, quantity, word, number)
XLA_DEV_FIELDS(Params, list)
XLA_DEV_FIELDS(Repetition, iterations, real_ns, cpu_ns, batch, latencies, turn_ns, notes)
XLA_DEV_FIELDS(Workload::Traits, bytes_per_operation, fewest_operations, fewest_turns, derived)
XLA_DEV_FIELDS(UserProgram, label, source, survey)
XLA_DEV_FIELDS(ClusterSetup, process, processes, devices, folder, interface, timeout)
XLA_DEV_FIELDS(CliqueShape, most_bytes, local_ranks)
XLA_DEV_FIELDS(SessionEnd, exit_status, refusal)
XLA_DEV_FIELDS(FollowRequest, setup, shape, number)
XLA_DEV_FIELDS(Request, ordinal, scenario, cases, calibration, cpus, timing, helper_role, xla,
               programs, cluster)
XLA_DEV_FIELDS(Reply, repetitions, traits, calibration, timelines, helper_values)

std::string RenderCatalogJson(const Catalog& catalog) {
  const std::array<const char*, kEngineNames.size()> keys = {"scenarios", "plugin_scenarios",
                                                             "jax_scenarios"};
  Json lists;
  for (const Scenario& scenario : catalog) {
    Json axes = Json::array();
    for (const Axis& axis : scenario.axes) {
      const bool chosen = axis.quantity == Quantity::kNone;
      axes.push_back({{"name", axis.name},
                      {"help", axis.help},
                      {"type", chosen ? "choice" : Lowercase(axis.DescribeValues())}});
      if (chosen) axes.back()["values"] = axis.words;
    }
    lists[keys.at(static_cast<size_t>(scenario.engine))].push_back(
        {{"name", scenario.name}, {"question", scenario.question}, {"axes", axes}});
  }
  return DumpJson(lists);
}

}  // namespace xla_dev::bench

XLA_DEV_MESSAGE(xla_dev::bench::CliqueShape);
XLA_DEV_MESSAGE(xla_dev::bench::FollowRequest);
XLA_DEV_MESSAGE(xla_dev::bench::SessionEnd);
XLA_DEV_MESSAGE(xla_dev::bench::Request);
XLA_DEV_MESSAGE(xla_dev::bench::Reply);
