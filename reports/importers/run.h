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
  // Of a file with aggregates only, whose median stands as the one repetition.
  std::optional<double> mean;
};

// The most bytes that a process had resident.
inline constexpr const char* kMemoryFigure = "peak_memory";

// How much work a case of `bench streams` chose for itself, so that its kernel takes a given time.
inline constexpr std::string_view kWorkFigure = "multiply_adds";

// Checksums of a case of `bench`, which are figures so that a CSV has them too. The first is of the
// plug-in or the jaxlib that ran it; the cases of xla-dev's own runtime have none. The second is of
// a program's inputs, and 0 if those were random.
inline constexpr const char* kCompilerFigure = "compiler_id";
inline constexpr const char* kInputsFigure = "inputs_id";

// A checksum of the benchmark's own code, which asv records, or of a unit that is not known.
inline constexpr const char* kVersionFigure = "version_id";

// The result of a benchmark that is no time, such as a size. The first is better when it is lower,
// and the second when it is higher.
inline constexpr const char* kCostFigure = "cost";
inline constexpr const char* kScoreFigure = "score";

// One benchmark in one process.
struct Sample {
  // A crash is the process's: it ended badly or not at all, or left no readable report.
  enum class State : uint8_t { kMeasured, kAbsent, kSkipped, kFailed, kCrashed };

  bool measured() const { return state == State::kMeasured; }

  // Null if there is none.
  const Figure* Find(std::string_view name) const;

  State state = State::kMeasured;
  std::string message;  // Why it was not measured.
  int64_t iterations = 0;
  std::vector<Figure> figures;
  std::string label;  // What the program says of it, such as the name of its input.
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

// The facts that are neither of the hardware nor readings of the moment.
Machine SoftwareOf(Machine machine);

// "NVIDIA H100, AMD EPYC, 16 cores". It is the same for all machines of one kind, and has no clock,
// since that is often a reading of the moment.
std::string DescribeHardware(const Machine& machine);

struct StoredRun {
  Machine machine;
  std::vector<std::pair<BenchmarkId, Sample>> samples;
  std::string date;  // These four are empty where the file does not say.
  std::string host;
  std::string commit;
  std::string tree;  // The hash of the commit's files.
  std::string file;
  size_t text_hash = 0;  // Tells a copy, in whatever file, from another run.
};

// Why the device's clocks were held down, as a bit mask. `bench` notes it for each repetition.
inline constexpr const char* kThrottleNote = "throttle_reasons";

// What a sample's time depends on beside the code and the machine. `gate`, `compare` and `history`
// compare only samples of the same work.
struct Work {
  // `compared` names the figure that is judged.
  static Work Of(const BenchmarkId& id, const Sample& sample, std::string_view compared);

  // Why the two cannot be compared, with the cure. Nothing if they can.
  std::optional<std::string> WhyDifferent(const Work& other) const;

  bool operator==(const Work&) const = default;

  // Each is the figure of that name, if the sample has it.
  std::optional<double> compiler;
  std::optional<double> inputs;
  std::optional<double> version;
  std::optional<double> size;
  bool has_unknown_size = false;  // It sized its own kernel, and its file does not say how.
};

}  // namespace xla_dev
