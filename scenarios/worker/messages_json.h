#pragma once

// For the few files that say how a message is encoded: the JSON library is slow to compile.

#include "reports/formats/json.h"
#include "reports/stats/statistics.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/messages.h"
#include "xla_dev/base/timeline.h"

template <>
struct nlohmann::adl_serializer<xla_dev::pjrt::Value> {
  static void to_json(xla_dev::Json& json, const xla_dev::pjrt::Value& value) {
    std::visit([&](const auto& held) { json = held; }, value);
  }
  static void from_json(const xla_dev::Json& json, xla_dev::pjrt::Value& value) {
    if (json.is_boolean()) {
      value = json.get<bool>();
    } else if (json.is_number_integer()) {
      value = json.get<int64_t>();
    } else if (json.is_number()) {
      value = json.get<float>();
    } else if (json.is_array()) {
      value = json.get<std::vector<int64_t>>();
    } else {
      value = json.get<std::string>();
    }
  }
};

namespace xla_dev {

// As NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE, which before version 3.12 cannot serve ordered JSON.
#define XLA_DEV_FIELDS(Type, ...)                                              \
  inline void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))   \
  }                                                                            \
  inline void from_json(const Json& nlohmann_json_j, Type& nlohmann_json_t) {  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__)) \
  }

XLA_DEV_FIELDS(DeviceDescription, ordinal, name, driver, uuid, pci_address, serial, vbios,
               numa_node, link, compute_capability, multiprocessors, max_threads_per_block,
               copy_engines, work_queues, overlap_limits, cache_bytes, near_cpus, total_memory,
               free_memory, runs_on_host, pins_near_device, trap_refusal, peak_memory_bandwidth,
               shared_through_mps, other_processes, compiler, compiler_refusal, product_library,
               product_refusal)
XLA_DEV_FIELDS(UnusableDevice, ordinal, cause)
XLA_DEV_FIELDS(DeviceList, platform, devices, unusable, visible, installed)
XLA_DEV_FIELDS(Installation, versions, devices, fault)
XLA_DEV_FIELDS(TimingOptions, repetitions, min_time, iterations, timeout, traces, times_hand_off)
XLA_DEV_FIELDS(Histogram, buckets, count, min, max)
XLA_DEV_FIELDS(Timeline::Span, stream, kind, kernel, bytes, start, end, awaited)
XLA_DEV_FIELDS(Timeline, spans, dropped)

namespace pjrt {
XLA_DEV_FIELDS(Plugin, name, path, options, file)
XLA_DEV_FIELDS(XlaDescription, platform, platform_version, jaxlib_version, api_version,
               stablehlo_version, has_profiler, devices)
}  // namespace pjrt
XLA_DEV_FIELDS(Engine, kind, platform, plugin, python)
XLA_DEV_FIELDS(XlaOptions, engine, first_device, devices)

template <typename Message>
std::string Encode(const Message& message) {
  return DumpJsonLine(message);
}

template <typename Message>
absl::StatusOr<Message> Decode(const std::string& line) {
  try {
    return Json::parse(line).get<Message>();
  } catch (const Json::exception& error) {
    return Internal("a message between processes is garbled: {}", error.what());
  }
}

#define XLA_DEV_MESSAGE(Message)                        \
  template std::string xla_dev::Encode(const Message&); \
  template absl::StatusOr<Message> xla_dev::Decode(const std::string&)

}  // namespace xla_dev
