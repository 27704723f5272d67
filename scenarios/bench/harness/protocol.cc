#include "scenarios/bench/harness/protocol.h"

#include "scenarios/worker/messages_json.h"

namespace xla_dev::bench {

XLA_DEV_FIELDS(Param, name, quantity, word, number)
XLA_DEV_FIELDS(Params, list)
XLA_DEV_FIELDS(Repetition, iterations, real_ns, cpu_ns, batch, latencies, turn_ns, notes)
XLA_DEV_FIELDS(Workload::Traits, bytes_per_operation, fewest_operations, fewest_turns, derived)
XLA_DEV_FIELDS(Request, ordinal, scenario, cases, hlo, timing, helper_role)
XLA_DEV_FIELDS(Reply, repetitions, traits, timelines, helper_values)

}  // namespace xla_dev::bench

XLA_DEV_MESSAGE(xla_dev::bench::Request);
XLA_DEV_MESSAGE(xla_dev::bench::Reply);
