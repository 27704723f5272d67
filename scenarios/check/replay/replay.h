#pragma once

#include <string>
#include <vector>

#include "reports/check/digests.h"
#include "scenarios/engine/program_file.h"
#include "scenarios/worker/worker.h"

// `check --program`: every device runs the same rounds of a step, from the same inputs.
namespace xla_dev::check {

struct ReplayOptions {
  std::string label;  // As the user has named the program.
  Engine engine;
  engine::ProgramSource source;
  int steps = 50;  // In each round.
  Nanos duration = 60 * kSecond;
  // XLA's devices, unless they are NVIDIA's, which xla-dev's own runtime finds and probes.
  std::vector<DeviceDescription> devices;
  bool fell_back_to_cpu = false;  // Nothing has asked for the CPU, and XLA has found nothing else.
};

inline constexpr const char* kBuiltinProgram = "builtin";
// A small transformer's training step, sized for a CPU or for an accelerator.
engine::ProgramSource BuiltinProgram(bool is_for_cpu);

// Asks a worker for whole rounds, for about `turn`. Its first request also loads the program.
struct ReplayRequest {
  XlaOptions xla;
  engine::ProgramSource source;  // Only in the first request.
  int steps = 0;
  Nanos turn = 0;
  Nanos timeout = 0;  // For one step.
};

// All that a worker has seen so far.
struct ReplayReply {
  struct Outcome {
    RoundDigests digests;
    int64_t rounds = 0;
  };

  std::string program;   // A checksum of the program, its inputs and the number of steps.
  std::string compiler;  // "jaxlib 0.12.2".
  std::string software;  // A checksum of all else that may change a result, the compiled code too.
  std::vector<std::string> result_types;
  std::string unrepeatable;  // The operation that is likeliest to differ from run to run.
  bool is_random = false;    // XLA's own generator gives some result new values in each run.
  double share_not_finite = 0;
  std::string unlike_saved;     // How the first step's results miss the folder's, if they do.
  int64_t unequal_copies = -1;  // A result whose copies on the devices have differed, if any has.

  int64_t rounds = 0;
  std::vector<Outcome> outcomes;  // The commonest comes first. Rare ones may be left out.
  double step_time = 0;           // The median of the latest turn, in nanoseconds.
  Nanos stepping = 0;
  Nanos checking = 0;  // Digesting, and starting each round from the inputs.
};

inline constexpr const char* kReplayService = "replay";
absl::Status ServeReplays(Worker& worker);

}  // namespace xla_dev::check
