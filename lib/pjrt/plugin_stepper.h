#pragma once

#include <vector>

#include "pjrt/client.h"
#include "pjrt/stepper.h"

namespace xla_dev::pjrt {

// Waits for all of `events`, and lets go of them.
absl::Status AwaitAll(Client& client, std::vector<Event>& events);

// A Stepper on the C API. What the program donates and is no state, it keeps from donation.
class PluginStepper final : public Stepper {
 public:
  // `first_device` is the one that the executable was compiled for.
  PluginStepper(Client& client, const Executable& executable, bool carries_state = true,
                int first_device = 0);

  // For a program of one device. `buffer` stays the caller's.
  void LendArgument(size_t parameter, PJRT_Buffer* buffer) {
    lanes_.front().arguments[parameter] = buffer;
  }

  absl::Status StartUpload(size_t parameter, const Shards& shards) override;
  absl::Status Upload(size_t parameter, const Shards& shards) override;
  absl::Status Share(size_t parameter, const Stepper& owner) override;
  absl::Status Enqueue() override;
  absl::Status Await() override;
  absl::Status Release() override;
  absl::StatusOr<std::unique_ptr<Reader>> NewReader(std::vector<size_t> results) override;

 private:
  class EventReader;

  // One device's buffers, as the C API wants them, and their owners.
  struct Lane {
    std::vector<PJRT_Buffer*> arguments;
    std::vector<PJRT_Buffer*> results;
    std::vector<Buffer> owned_arguments;
    std::vector<Buffer> owned_results;
    Event done;
  };

  Client& client_;
  const int first_device_;
  std::vector<int64_t> kept_parameters_;
  std::vector<Lane> lanes_;
  std::vector<PJRT_Buffer* const*> argument_lists_;
  std::vector<PJRT_Buffer**> result_lists_;
  std::vector<PJRT_Event*> events_;
};

}  // namespace xla_dev::pjrt
