#include "scenarios/worker/protocol.h"

#include <nlohmann/json.hpp>

#include "xla_dev/base/status.h"

namespace xla_dev {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Param, name, quantity, word, number)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Params, list)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimingOptions, repetitions, min_time, iterations, timeout,
                                   traces)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kind, platform, ordinals, all_devices, compiles,
                                   multiplies, scenario, cases, hlo, role, timing, values)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceDescription, ordinal, name, driver, uuid, pci_address,
                                   serial, vbios, numa_node, link, compute_capability,
                                   multiprocessors, max_threads_per_block, copy_engines,
                                   work_queues, total_memory, free_memory, runs_on_host,
                                   pins_near_device, trap_refusal, peak_memory_bandwidth,
                                   shared_through_mps, other_processes, compiler, compiler_refusal,
                                   product_library, product_refusal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UnusableDevice, ordinal, cause)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceList, platform, devices, unusable, visible)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Installation, versions, devices, fault)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GaugeLog, readings, first, last, most, sum, seen, code, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Histogram, buckets, count, min, max)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Repetition, iterations, real_ns, cpu_ns, batch, latencies,
                                   turn_ns, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Workload::Traits, bytes_per_operation, fewest_operations,
                                   fewest_turns, derived)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timeline::Span, stream, kind, kernel, bytes, start, end, awaited)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timeline, spans, dropped)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, kind, repetitions, traits, found, values, error,
                                   wrong_data, installation, gauges, timelines)

namespace {

std::string Dump(const nlohmann::json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace);
}

template <typename T>
absl::StatusOr<T> Decode(const std::string& line) {
  try {
    return nlohmann::json::parse(line).get<T>();
  } catch (const nlohmann::json::exception& error) {
    return Internal("a message between processes is garbled: {}", error.what());
  }
}

}  // namespace

std::string Encode(const Request& request) { return Dump(request); }
std::string Encode(const Reply& reply) { return Dump(reply); }
absl::StatusOr<Request> DecodeRequest(const std::string& line) { return Decode<Request>(line); }
absl::StatusOr<Reply> DecodeReply(const std::string& line) { return Decode<Reply>(line); }

}  // namespace xla_dev
