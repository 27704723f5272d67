#pragma once

// What a parent learns of a plug-in, and of programs on it, before any work is planned.

#include <memory>
#include <string>
#include <vector>

#include "scenarios/plugin/program_file.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/worker_process.h"

namespace xla_dev::plugin {

struct PluginSurvey {
  // "cpu plug-in 0a1b2c3d". Builds of XLA differ, so it ends in the checksum.
  std::string CompilerName() const;
  // A line for the terminal, and the same for a report.
  std::string Headline() const;
  Facts ToFacts() const;
  DeviceList ToDeviceList() const;

  pjrt::Plugin plugin;
  pjrt::PluginDescription description;
  uint32_t checksum = 0;  // The CRC-32 of its file.
};

struct ProgramSurvey {
  size_t inputs = 0;
  bool donates = false;
  int64_t array_bytes = 0;  // Of its inputs and results.
  int64_t device_bytes = 0;
  Nanos compile_time = 0;
  Nanos first_run_time = 0;
};

// The most that a large matrix product and a large pass over memory reach on one device.
struct Peaks {
  double flops_per_second = 0;
  double bytes_per_second = 0;
};

struct SurveyRequest {
  enum class Subject : uint8_t { kPlugin, kFlags, kProgram, kPeaks };

  Subject subject = Subject::kPlugin;
  pjrt::ClientOptions client;
  pjrt::Flags flags;
  ProgramSource source;
};

struct SurveyReply {
  PluginSurvey plugin;
  ProgramSurvey program;
  Peaks peaks;
};

inline constexpr const char* kSurveyService = "survey";
absl::Status ServeSurveys(Worker& worker);

// Asks a worker, and starts another after an error. The first device of `devices` answers for all.
class Surveyor {
 public:
  Surveyor(pjrt::Plugin plugin, DeviceRequest devices)
      : plugin_(std::move(plugin)), devices_(std::move(devices)) {}

  // With the devices that were asked for.
  absl::StatusOr<PluginSurvey> DescribePlugin();
  // InvalidArgument if the plug-in does not know a flag, or a value of it.
  absl::Status CheckFlags(const pjrt::Flags& flags);
  // Compiles it and runs it once.
  absl::StatusOr<ProgramSurvey> TryProgram(const ProgramSource& source, Nanos timeout);
  absl::StatusOr<Peaks> MeasurePeaks();

 private:
  pjrt::ClientOptions ClientFor(int devices) const;
  absl::StatusOr<SurveyReply> Ask(const SurveyRequest& request, Nanos timeout);

  const pjrt::Plugin plugin_;
  const DeviceRequest devices_;
  std::unique_ptr<WorkerProcess> worker_;
};

}  // namespace xla_dev::plugin
