#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace xla_dev::pjrt {

// The events that matter in what XLA's profiler wrote, whatever the device. Times are nanoseconds.
// Its texts point into the profile's bytes.
struct XSpace {
  // One instruction of one program, or a kernel or a copy that belongs to none.
  struct Operation {
    uint64_t program = 0;
    std::string_view program_name;
    std::string_view name;
    // A TPU's profile gives these four itself.
    std::string_view category;
    std::string_view source;  // "file:line".
    double flops = 0;
    double bytes = 0;
  };
  struct Event {
    double start = 0;
    double end = 0;
    // On a CPU, other threads may go on with the operation. They have finished by this time.
    double latest_end = 0;
    uint32_t operation = 0;
    uint16_t lane = 0;  // A thread or a stream.
    uint16_t device = 0;
  };
  // Something that the host did.
  struct Span {
    enum class Kind : uint8_t { kCall, kRun, kUpload, kLowering, kCompiling };

    Kind kind;
    std::string_view function;  // The name of the jitted function, for a call.
    double start = 0;
    double end = 0;
    uint16_t lane = 0;
  };
  struct Module {
    std::string_view name;
    std::string_view proto;  // The optimised module, with the plan of its memory.
  };

  std::vector<Operation> operations;
  std::vector<Event> events;           // Sorted by their starts, and a loop before what is in it.
  std::vector<Span> spans;             // Sorted likewise.
  std::map<uint64_t, Module> modules;  // By program.
  bool is_of_cpu = true;
  std::string_view device_name;
  double peak_flops = 0;  // Each of these is a second, and 0 if the profile does not say.
  double peak_bytes = 0;
  double start = 0;  // When the first event of any kind began, and the last one ended.
  double end = 0;
};

// DataLoss if the bytes are no profile, or a damaged one.
absl::StatusOr<XSpace> ReadXSpace(std::string_view bytes);

}  // namespace xla_dev::pjrt
