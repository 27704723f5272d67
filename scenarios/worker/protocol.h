#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "scenarios/bench/harness/case_result.h"
#include "scenarios/bench/harness/workload.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/stream_executor/platform.h"

// What a parent and its worker say to each other, a line each. Both are the same executable.
namespace xla_dev {

// How long to measure each case.
struct TimingOptions {
  int repetitions = 1;
  Nanos min_time = 0;      // Of each repetition.
  int64_t iterations = 0;  // Of each repetition, in place of a time; 0 if not fixed.
  Nanos timeout = 0;       // For all that a case does, from set-up to the last check.
  bool traces = false;     // Each case takes one more turn, which is traced and not counted.
};

struct Request {
  enum class Kind : uint8_t { kSurvey, kGroup, kHelper, kProbe };

  Kind kind = Kind::kSurvey;
  std::string platform;
  // The one device to use. A survey takes any number: with none, it stops at the first usable
  // device, unless it is of `all_devices`.
  std::vector<int> ordinals;
  bool all_devices = false;
  // Whether a survey tries the libraries for these, which are slow to load.
  bool compiles = false;
  bool multiplies = false;

  std::string scenario;
  std::vector<Params> cases;
  std::string hlo;
  std::string role;
  TimingOptions timing;
  HelperValues values;  // For a probe, which `role` names.
};

struct UnusableDevice {
  int ordinal = 0;
  std::string cause;
};

struct DeviceList {
  std::string platform;
  std::vector<DeviceDescription> devices;
  std::vector<UnusableDevice> unusable;
  int visible = 0;
};

// The readings of one gauge.
struct GaugeLog {
  int64_t readings = 0;
  double first = 0;
  double last = 0;
  double most = 0;
  double sum = 0;
  std::set<double> seen;  // Some of the different values.
  // The gravest failure to read it.
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string error;
};

// A request is answered by any number of repetitions, and then by kDone or kFailed. After kFailed
// the worker exits, since nothing is known of the state it is in.
struct Reply {
  enum class Kind : uint8_t { kRepetition, kDone, kFailed };

  Kind kind = Kind::kDone;
  std::vector<Repetition> repetitions;  // One for each case.
  std::vector<Workload::Traits> traits;
  DeviceList found;
  HelperValues values;
  std::string error;
  bool wrong_data = false;  // What the error is about.
  Installation installation;
  std::vector<GaugeLog> gauges;
  std::vector<Timeline> timelines;  // With kDone, one for each case if they were traced.
};

std::string Encode(const Request& request);
std::string Encode(const Reply& reply);
absl::StatusOr<Request> DecodeRequest(const std::string& line);
absl::StatusOr<Reply> DecodeReply(const std::string& line);

}  // namespace xla_dev
