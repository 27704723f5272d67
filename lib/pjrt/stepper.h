#pragma once

#include <vector>

#include "pjrt/client.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {

// One array as each device takes it.
using Shards = std::vector<Literal>;
absl::StatusOr<Shards> Distribute(const Client& client, const Placement& placement,
                                  const Literal& array);

// Waits for all of `events`, and lets go of them.
absl::Status AwaitAll(Client& client, std::vector<Event>& events);

// Runs an executable again and again, on arguments that stay on its devices. What the program
// donates is state: each step's result takes its place for the next.
class Stepper {
 public:
  struct Options {
    int first_device = 0;       // As it was compiled.
    bool carries_state = true;  // Otherwise nothing is donated.
  };

  Stepper(Client& client, const Executable& executable, const Options& options);
  Stepper(Client& client, const Executable& executable) : Stepper(client, executable, {}) {}

  const Signature& signature() const { return executable_.signature; }
  bool IsState(size_t parameter) const { return state_from_[parameter].has_value(); }
  bool IsNewState(size_t result) const;

  // `shards` must stay as they are until a step that uses them is done.
  absl::Status StartUpload(size_t parameter, const Shards& shards);
  // The same, and waits.
  absl::Status Upload(size_t parameter, const Shards& shards);
  // The same for whole arrays, one for each parameter.
  absl::Status UploadAll(std::span<const Literal> arrays);
  // For a program of one device. `buffer` stays the caller's.
  void LendArgument(size_t parameter, PJRT_Buffer* buffer) {
    lanes_.front().arguments[parameter] = buffer;
  }

  // Launches a step, and lets go of the results of the one before.
  absl::Status Enqueue();
  // Waits for the latest step.
  absl::Status Await();
  absl::Status Step() {
    XLA_DEV_RETURN_IF_ERROR(Enqueue());
    return Await();
  }

  // These are of the latest step. The events, one for each device, can be taken in place of Await.
  std::vector<Event> TakeEvents();
  // Whole, and row-major.
  absl::StatusOr<std::vector<Literal>> Download();
  // The same in steps, for memory that is used again.
  absl::StatusOr<Shards> AllocateShards(size_t result) const;
  absl::Status StartDownload(size_t result, const Shards& to, std::vector<Event>& pending);
  absl::StatusOr<Literal> Assemble(size_t result, const Shards& downloaded) const;

 private:
  // One device's buffers, as the C API wants them, and their owners.
  struct Lane {
    std::vector<PJRT_Buffer*> arguments;
    std::vector<PJRT_Buffer*> results;
    std::vector<Buffer> owned_arguments;
    std::vector<Buffer> owned_results;
    Event done;
  };

  Client& client_;
  const Executable& executable_;
  const int first_device_;
  std::vector<std::optional<size_t>> state_from_;  // The result, for each parameter.
  std::vector<int64_t> kept_parameters_;
  std::vector<Lane> lanes_;
  std::vector<PJRT_Buffer* const*> argument_lists_;
  std::vector<PJRT_Buffer**> result_lists_;
  std::vector<PJRT_Event*> events_;
};

}  // namespace xla_dev::pjrt
