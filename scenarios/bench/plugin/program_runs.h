#pragma once

#include "scenarios/bench/harness/scenario.h"

// What the two files of the plug-in's scenario `hlo` share.
namespace xla_dev::bench::on_plugin {

inline constexpr const char* kQueuedNote = "queued_ns";
inline constexpr const char* kTrafficNote = "bytes_per_second";
inline constexpr const char* kFlopsShareNote = "share_of_peak_flops";
inline constexpr const char* kTrafficShareNote = "share_of_peak_bytes";
inline constexpr const char* kMemoryNote = "peak_memory_bytes";
inline constexpr const char* kPeakFlops = "peak_flops_per_second";
inline constexpr const char* kPeakBytes = "peak_bytes_per_second";

std::vector<Finding> ConcludePrograms(const Measured& cases, const DeviceDescription& device);

}  // namespace xla_dev::bench::on_plugin
