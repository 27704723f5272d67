#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>

// What one process of a benchmark program measured.
namespace xla_dev {

// One column of a benchmark's rows, such as "real_time". Times are in nanoseconds.
struct Figure {
  std::string name;
  absl::InlinedVector<double, 2> repetitions;
  // Set only if the file has nothing but aggregates. The median is then the one repetition.
  std::optional<double> mean;
};

// The most bytes that a process had resident.
inline constexpr const char* kMemoryFigure = "peak_memory";

// Figures that are exact, so that one run decides: the programs that XLA compiles, and the memory
// and the arithmetic that it plans.
inline constexpr const char* kCompilationsFigure = "compilations";
inline constexpr const char* kPlannedMemoryFigure = "peak_memory_bytes";
inline constexpr const char* kFlopsFigure = "flops";
// The fewest compilations for each call in any round of a JAX benchmark.
inline constexpr const char* kRecompilesFigure = "compilations_per_call";

// How much work a case of `bench streams` chose for itself, so that its kernel takes a given time.
inline constexpr std::string_view kWorkFigure = "multiply_adds";

// Checksums of a case of `bench`, stored as figures so that a CSV has them too. compiler_id
// identifies the plug-in or jaxlib, and is absent on xla-dev's own runtime. inputs_id identifies a
// program's inputs, and is 0 if they were random.
inline constexpr const char* kCompilerFigure = "compiler_id";
inline constexpr const char* kInputsFigure = "inputs_id";

// A checksum of the benchmark's own code, which asv records, or of a unit that is not known.
inline constexpr const char* kVersionFigure = "version_id";

// The result of a benchmark that measures something other than time, such as a size. A lower cost
// is better, and so is a higher score.
inline constexpr const char* kCostFigure = "cost";
inline constexpr const char* kScoreFigure = "score";

// One benchmark in one process.
struct Sample {
  // kCrashed means that the whole process failed, hung, or left no readable report.
  enum class State : uint8_t { kMeasured, kAbsent, kSkipped, kFailed, kCrashed };

  bool measured() const { return state == State::kMeasured; }

  // Returns null if the sample has no such figure.
  const Figure* Find(std::string_view name) const;

  State state = State::kMeasured;
  std::string message;  // Why the benchmark was not measured.
  int64_t iterations = 0;
  std::vector<Figure> figures;
  std::string label;  // The program's own note, such as the name of the input.
};

const char* NameOf(Sample::State state);

// Programs may give two benchmarks one name. They are told apart by their order.
struct BenchmarkId {
  // "name", and "name #2" for the second.
  std::string Label() const;

  bool operator==(const BenchmarkId&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const BenchmarkId& id) {
    return Hash::combine(std::move(hash), id.name, id.occurrence);
  }

  std::string name;
  int occurrence = 1;
};

// What the figures depend on beside the code, such as "CPU" and "driver", as far as it is known.
using Machine = std::map<std::string, std::string>;

inline constexpr const char* kPlatformFact = "platform";
inline constexpr const char* kConcurrencyFact = "use of the devices";
inline constexpr const char* kDeviceFact = "device";
inline constexpr const char* kCpuFact = "CPU";
inline constexpr const char* kCoresFact = "number of CPUs";
inline constexpr const char* kNearCpusFact = "number of CPUs near the device";
inline constexpr const char* kCachesFact = "CPU cache sizes";
inline constexpr const char* kClockFact = "CPU clock in MHz";
inline constexpr const char* kPythonFact = "Python version";
inline constexpr const char* kThrottlingFact = "throttling";
inline constexpr const char* kSharingFact = "sharing of the GPU";
inline constexpr const char* kLoadedLinkFact = "link under load";

// Keeps the software: drops the facts about hardware, and readings that vary from run to run.
Machine SoftwareOf(Machine machine);

// "NVIDIA H100, AMD EPYC, 16 cores". The text is the same for all machines of one kind. It omits
// the clock, because most machines report their current speed, which varies.
std::string DescribeHardware(const Machine& machine);

struct StoredRun {
  Machine machine;
  std::vector<std::pair<BenchmarkId, Sample>> samples;
  std::string date;  // The date, host, commit and tree are empty if the file does not give them.
  std::string host;
  std::string commit;
  std::string tree;  // The hash of the commit's files.
  std::string file;
  size_t text_hash = 0;  // Equal hashes mark copies of one run, in whatever file.
};

// Why the device's clocks were held down, as a bit mask. `bench` notes it for each repetition.
inline constexpr const char* kThrottleNote = "throttle_reasons";

// What a sample's time depends on beside the code and the machine. `gate`, `compare` and `history`
// compare only samples of the same work.
struct Work {
  // `compared` names the figure that is judged.
  static Work Of(const BenchmarkId& id, const Sample& sample, std::string_view compared);

  // Why the two cannot be compared, and what to do about it. Returns nullopt if they can.
  std::optional<std::string> WhyDifferent(const Work& other) const;

  bool operator==(const Work&) const = default;

  // The sample's compiler_id, inputs_id, version_id and multiply_adds, where it has them.
  std::optional<double> compiler;
  std::optional<double> inputs;
  std::optional<double> version;
  std::optional<double> size;
  bool has_unknown_size = false;  // The case calibrated its kernel, but its file omits the size.
};

}  // namespace xla_dev
