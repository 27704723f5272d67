#pragma once

// What a parent learns of real XLA, and of programs on it, before any work is planned.

#include <memory>
#include <string>

#include "reports/profile/explanation.h"
#include "scenarios/engine/loaded_program.h"
#include "scenarios/worker/device_list.h"
#include "scenarios/worker/worker_process.h"

namespace xla_dev::engine {

struct XlaSurvey {
  // "jaxlib 0.12.2", or "cpu plug-in 0a1b2c3d": plug-ins have no version, so that is a checksum.
  std::string CompilerName() const;
  // A line for the terminal, and the same for a report.
  std::string Headline() const;
  Facts ToFacts() const;
  DeviceList ToDeviceList() const;

  Engine engine;
  pjrt::XlaDescription description;
  uint32_t checksum = 0;  // The CRC-32 of a plug-in's file, or of jaxlib's version.
};

// "jaxlib 0.12.2", or "the cpu plug-in".
std::string NameInSentence(const pjrt::XlaDescription& xla);

// What planning needs to know of a program. The runtime's own compiler fills in the first part
// only.
struct ProgramSurvey {
  size_t inputs = 0;
  bool donates = false;
  int64_t input_bytes = 0;
  int64_t result_bytes = 0;
  int64_t device_bytes = 0;  // Of one step: its inputs, its results and its temporary arrays.
  Nanos compile_time = 0;
  Nanos step_time = 0;
  bool multiplies_matrices = false;
  uint32_t inputs_id = 0;  // A checksum of the user's inputs. 0 for random ones.

  bool has_counted_work = false;
  // If true, a step on the state that another left may be far shorter.
  bool state_decides_work = false;
  size_t resident = 0;         // How many of the first inputs a script would not upload anew.
  std::string updated_inputs;  // Names the inputs that a result updates, and that can be donated.
  int64_t updated_bytes = 0;
  profile::Ledger ledger;  // The operations of one step. Empty without a profiler.
  InputRemarks remarks;
  ResultCheck check;
  int64_t results_id = 0;  // The Fingerprint of the results that were checked.
  double share_not_finite = 0;
};

// A worker times a step this short again itself, so a gate may keep its survey.
inline constexpr Nanos kShortStep = 50 * kMillisecond;

// The value of XlaSurvey::checksum.
absl::StatusOr<uint32_t> ChecksumOfEngine(const Engine& engine, const pjrt::XlaDescription& xla);
uint32_t ChecksumOfInputs(std::span<const Literal> arrays);

// The most that a large matrix product and a large pass over memory reach on one device.
struct Peaks {
  double flops_per_second = 0;
  double bytes_per_second = 0;
};

struct SurveyRequest {
  enum class Subject : uint8_t { kXla, kFlags, kProgram, kPeaks, kText };
  // The watchdog's case while a program first runs.
  static constexpr size_t kFirstRun = 1;

  Subject subject = Subject::kXla;
  XlaOptions xla;
  pjrt::Flags flags;
  ProgramSource source;
  Nanos run_limit = 0;
};

struct SurveyReply {
  XlaSurvey xla;
  ProgramSurvey program;
  Peaks peaks;
  std::string text;
};

inline constexpr const char* kSurveyService = "survey";
absl::Status ServeSurveys(Worker& worker);

// Asks a worker, and starts another after an error. The first device of `devices` answers for all.
class Surveyor {
 public:
  Surveyor(Engine engine, DeviceRequest devices)
      : engine_(std::move(engine)), devices_(std::move(devices)) {}

  // Describes XLA, with only the devices that were asked for.
  absl::StatusOr<XlaSurvey> Describe();
  // InvalidArgument if XLA does not know the flag, or that value of it.
  absl::Status CheckFlag(const std::string& name, const std::string& value);
  // Compiles the program, runs it and checks its results. A `timeout` of 0 allows ten minutes to
  // compile, and one to run.
  absl::StatusOr<ProgramSurvey> TryProgram(const ProgramSource& source, Nanos timeout);
  absl::StatusOr<Peaks> MeasurePeaks();
  // The program as StableHLO text.
  absl::StatusOr<std::string> AsText(const ProgramSource& source);

 private:
  XlaOptions OptionsFor(int devices) const;
  // As Ask, but takes the reply that an earlier run of this command has kept under a gate.
  absl::StatusOr<SurveyReply> AskOnce(const SurveyRequest& request, Nanos timeout);
  absl::StatusOr<SurveyReply> Ask(const SurveyRequest& request, Nanos timeout);

  const Engine engine_;
  const DeviceRequest devices_;
  std::unique_ptr<WorkerProcess> worker_;
  XlaOptions opened_;  // The options with which worker_ has opened XLA.
  size_t failed_case_ = 0;
};

}  // namespace xla_dev::engine
