#pragma once

#include "scenarios/bench/xla/xla_scenarios.h"

// Timing the user's program on real XLA, for the scenarios that do.
namespace xla_dev::bench::on_xla {

inline constexpr const char* kQueuedNote = "queued_ns";
inline constexpr const char* kTrafficNote = "bytes_per_second";
inline constexpr const char* kFlopsShareNote = "share_of_peak_flops";
inline constexpr const char* kTrafficShareNote = "share_of_peak_bytes";
inline constexpr const char* kMemoryNote = kPlannedMemoryFigure;
inline constexpr const char* kDonatedParam = "donated_inputs";
inline constexpr const char* kStateParam = "state";
inline constexpr const char* kPeakFlops = "peak_flops_per_second";
inline constexpr const char* kPeakBytes = "peak_bytes_per_second";

// How many steps fit in a tenth of a second. That is what warming up, or a side measurement, may
// cost, so a long step gets little of either.
inline int64_t SpareSteps(const engine::ProgramSurvey& survey) {
  return 100 * kMillisecond / std::max<Nanos>(survey.step_time, 1);
}

// A group with room for each program's arrays and `results` more sets of its results, and with time
// for each to compile and run.
Group PlanProgramGroup(std::vector<const UserProgram*> programs, int64_t results);

// A case of `program`. It is already failed if the program's survey failed.
inline Case PlanProgramCase(const UserProgram& program, Params params) {
  return {.params = std::move(params), .failure = program.failure};
}

// Sets up the case's program: as it is, with the flags among `params`, or with `donate:yes`.
absl::StatusOr<std::unique_ptr<Workload>> SetUpProgram(XlaTestbed& group, const Params& params);

// How long the call that launches a step takes, when the device is idle.
inline constexpr const char* kLaunchNote = "launch_ns";

struct PipelineOptions {
  size_t in_flight = 1;
  Nanos loader_time = 0;
  size_t resident = 0;  // How many of the first parameters stay on the device.
  bool carries_state = true;
  int64_t spare_steps = INT64_MAX;  // As SpareSteps gives them.
  Params derived;
};

// Times steps that upload, run and download. `program` must have had its first run.
absl::StatusOr<std::unique_ptr<Workload>> MakeStepPipeline(const engine::LoadedProgram& program,
                                                           const PipelineOptions& options);

}  // namespace xla_dev::bench::on_xla
