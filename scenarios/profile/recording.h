#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "reports/profile/profile_report.h"

// What the shim has recorded in one process. Times are in seconds, and moments are by the
// monotonic clock.
namespace xla_dev::profile {

struct Frame {
  SourceLine source() const { return {file, line}; }

  std::string file;
  int line = 0;
  std::string function;
};
// The user's frames, the innermost first.
using Stack = std::vector<Frame>;

inline SourceLine LineOf(const Stack& stack) {
  return stack.empty() ? SourceLine() : stack[0].source();
}

// Where a thread was found between two calls of JAX's. The weights are only for sharing out time.
struct HostSample {
  Stack stack;
  std::string library;  // What the line had called, such as "flax", "python.json" or "thread".
  bool is_importing = false;
  double idle = 0;  // While the device had no work.
  double busy = 0;
  double blocked = 0;  // The part of `idle` in which the thread used no CPU.
};

// How a call that compiled differed from an earlier one. Without a name, it is the function itself.
struct ArgumentChange {
  std::string argument;
  std::string before;
  std::string after;
};

// An upload of no more bytes than this is of a number, and not of data.
inline constexpr double kLargestNumber = 16;

struct Argument {
  std::string name;
  double leaves = 0;
  double device_arrays = 0;
  double host_arrays = 0;
  double host_bytes = 0;
  std::string host_type;      // Of its largest NumPy array.
  double repeated_bytes = 0;  // In NumPy arrays that the call before had too.
  double state_bytes = 0;     // In results of the call before, which this call did not donate.
  std::vector<double> state_sizes;
};

struct ProgramSize {
  // The operations that a line makes again in later rounds of a loop of Python's.
  struct Repeats {
    Frame place;
    double operations = 0;
    double rounds = 0;
  };

  double operations = 0;
  double constant_bytes = 0;
  std::vector<Repeats> repeated;  // The most first.
};

// One line's calls of one thing in JAX.
struct Site {
  enum class Kind : uint8_t { kStart, kCall, kEager, kAhead, kWait, kUpload };

  SourceLine source() const { return LineOf(stack); }
  bool launches() const { return kind == Kind::kCall || kind == Kind::kEager; }
  double building() const { return tracing + lowering + compiling; }
  double Total(double Argument::* amount) const;
  // jnp.asarray and jnp.array count too, since they upload through an operation of their own.
  bool IsUpload() const;
  // Whether a call's cost is that of its NumPy arguments, and not that of its other leaves.
  bool MostlyUploads() const;

  Kind kind = Kind::kStart;
  std::string name;
  bool in_main_thread = true;
  Stack stack;
  std::string library;  // The package through which the line reached JAX.
  Frame definition;
  double calls = 0;
  double seconds = 0;        // In its calls, without tracing and compiling.
  double ready_seconds = 0;  // The part of a wait's seconds in which its array was ready.
  double after = 0;          // From the end of each call to the thread's next call of JAX's.
  double longest_after = 0;
  double starved =
      0;  // The part of `seconds` in which another thread, `rival`, held Python's lock.
  Stack rival;
  std::string setting;  // One of JAX's settings for debugging, which was on at the first call.
  std::vector<HostSample> samples;

  double builds = 0;  // The calls that traced or compiled.
  double compilations = 0;
  double tracing = 0;
  double lowering = 0;
  double compiling = 0;
  double first_called = 0;
  double last_called = 0;
  std::vector<std::vector<ArgumentChange>> changes;  // For each of the first few builds.
  ProgramSize size;

  std::vector<Argument> arguments;  // Of one of the first calls, the largest first.
  bool keeps_old_state = false;
  std::array<double, 2> cpu_before{};  // The process's user and system time at the first call.
};

struct Recording {
  struct Window {
    std::string file;
    bool is_whole = false;  // The device was idle at both ends, so no run is cut short.
  };
  struct Array {
    double bytes = 0;
    std::string type;
    Frame place;
  };
  struct OutOfMemory {
    std::string message;
    Stack stack;
  };

  int pid = 0;
  std::string python;
  std::string jax;
  std::string platform;
  std::string device;
  double started = 0;
  double now = 0;  // When the record was last written.
  bool has_ended = false;
  double importing = 0;  // Until JAX was imported.
  double work_before_import = 0;
  double own_seconds = 0;
  std::array<double, 2> cpu{};
  std::vector<Site> sites;
  std::vector<Window> windows;
  double live_bytes = 0;
  std::vector<Array> live_arrays;
  OutOfMemory out_of_memory;
  std::vector<std::string> own_packages;
  std::map<std::string, double> counts;        // "compilations", "flops" and "peak_memory".
  std::map<std::string, std::string> saved;    // Folders, by their programs' names.
  std::map<std::string, std::string> missing;  // Why a cause, "memory" or "save" has no record.
};

absl::StatusOr<Recording> ParseRecording(const std::string& text);

}  // namespace xla_dev::profile
