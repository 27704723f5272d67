#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/bench/report.h"
#include "reports/stats/statistics.h"
#include "scenarios/bench/harness/params.h"
#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/timeline.h"
#include "xla_dev/stream_executor/device_description.h"

namespace xla_dev::bench {

// These notes are taken for every repetition, on a device that has such sensors.
inline constexpr const char* kCoreClockNote = "sm_clock_mhz";
inline constexpr const char* kLinkGenerationNote = "link_generation";
inline constexpr const char* kLinkWidthNote = "link_width";

// The rows of a case that has this note get a bus bandwidth.
inline constexpr const char* kBusFactorNote = "bus_factor";

// Measurements by name. A name ends in its unit, such as "detect_ns".
using Series = std::map<std::string, std::vector<double>>;

// Several turns of one case in one process, all verified.
struct Repetition {
  int64_t iterations = 0;
  double real_ns = 0;  // Of all the iterations together.
  double cpu_ns = 0;
  int64_t batch = 1;  // How many operations each latency is the mean of.
  Histogram latencies;
  std::vector<double> turn_ns;  // One operation's time in each turn.
  Series notes;
};

struct CaseResult {
  std::string name;
  std::string scenario;
  int device = 0;
  Params params;
  int64_t bytes_per_operation = 0;  // 0 where throughput counts operations.

  // A failed case has an error and no repetitions.
  std::optional<std::string> error;
  // Repetitions with the same index in the cases of one group took turns with each other.
  std::vector<Repetition> repetitions;
  // True if each repetition had its own process. Only such repetitions give an interval.
  bool independent = true;

  // `speed` is this case's throughput over that of the case `baseline`, with which it took turns.
  std::string baseline;
  std::optional<Ratio> speed;

  Timeline timeline;  // From an extra turn. Empty unless the case was traced.
  bool shows_timeline = false;

  // The case's rows and summary, as a report has them.
  Entry ToEntry() const;

  // These three gather the values of all repetitions.
  Histogram Latencies() const;
  std::vector<double> TurnTimes() const;
  std::vector<double> Notes(const std::string& note) const;

  // One operation's time in each repetition, and their geometric mean.
  std::vector<double> Times() const;
  double Time() const { return GeometricMean(Times()); }
  // The median of a note in each repetition, and the median of those, as the table has it.
  std::vector<double> NoteByRepetition(const std::string& note) const;
  double TypicalNote(const std::string& note) const { return Median(NoteByRepetition(note)); }

  // Half the width of the interval of `speed`, or of the time if the case has no baseline.
  std::optional<double> Uncertainty() const;

  // Time() with its interval. Nothing unless the repetitions are several, and independent.
  std::optional<Ratio> TimeInterval() const;
};

// Warnings about the machine, for before any measuring.
std::vector<std::string> EnvironmentWarnings(const RunContext& context, const HostResources& host);

// Adds what the measurements have shown of the conditions on a GPU.
void AddConditions(const DeviceDescription& device, const std::vector<CaseResult>& cases,
                   Facts& facts);

// Warnings about the measurements that were taken.
std::vector<std::string> ResultWarnings(const std::vector<CaseResult>& cases);

}  // namespace xla_dev::bench
