#pragma once

#include <memory>
#include <vector>

#include "pjrt/client.h"
#include "pjrt/xla.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {

// Runs an executable again and again, on arguments that stay on its devices. What the program
// donates to a result of the same shape is state: each step's result takes its place for the next.
class Stepper {
 public:
  // Waits for one step, and reads some of its results. A reader can be reused for later steps.
  class Reader {
   public:
    virtual ~Reader() = default;

    // Begins to read the latest step, and returns at once.
    virtual absl::Status Start() = 0;
    virtual absl::Status Await() = 0;
    // The `i`th of the results that are read, whole and row-major. The array may be the device's
    // own memory, so it is good only until the next Start or Reset.
    virtual absl::StatusOr<Literal> Get(size_t i) = 0;
    // The same, as each device has it. A whole array has only one of the copies that devices share.
    virtual absl::StatusOr<Shards> GetShards(size_t i) = 0;
    // Discards what was read, so that old results cannot pass for those of a read that never ran.
    virtual absl::Status Reset() = 0;
    // Lets go of the results, so that a step can reuse the memory of those that it donates.
    virtual absl::Status Release() { return absl::OkStatus(); }
  };

  virtual ~Stepper() = default;

  const Signature& signature() const { return executable_.signature; }
  bool IsState(size_t parameter) const { return state_from_[parameter].has_value(); }

  // `shards` must stay as they are until a step that uses them is done.
  virtual absl::Status StartUpload(size_t parameter, const Shards& shards) = 0;
  // As StartUpload, and waits for the upload.
  virtual absl::Status Upload(size_t parameter, const Shards& shards) = 0;
  // Uses the argument that `owner`, a stepper of the same Xla, has. It must not be donated.
  virtual absl::Status Share(size_t parameter, const Stepper& owner) = 0;
  // Takes the results of the latest step of `owner` for all its arguments, in their order.
  virtual absl::Status ShareResults(const Stepper& owner) = 0;

  virtual absl::Status Enqueue() = 0;
  // Waits for the latest step, unless a Reader has been started on it.
  virtual absl::Status Await() = 0;
  virtual absl::Status Step() {
    XLA_DEV_RETURN_IF_ERROR(Enqueue());
    return Await();
  }
  // Frees the latest step's results and the state.
  virtual absl::Status Release() = 0;

  virtual absl::StatusOr<std::unique_ptr<Reader>> NewReader(std::vector<size_t> results) = 0;

  // Takes `steps` steps, and gives the time of the shortest.
  absl::StatusOr<Nanos> TimeShortestStep(int steps);
  // Uploads whole arrays, one for each parameter.
  absl::Status UploadAll(std::span<const Literal> arrays);
  // Shows the latest step's results to `visit`, one at a time, so that only one needs memory.
  absl::Status ForEachResult(absl::FunctionRef<absl::Status(size_t, const Literal&)> visit);
  // Copies all of the latest step's results to the host.
  absl::StatusOr<std::vector<Literal>> Download();

 protected:
  Stepper(const Xla& xla, const Executable& executable, bool carries_state);

  const Executable& executable() const { return executable_; }
  // The result that takes the place of each parameter that is state.
  const std::vector<std::optional<size_t>>& state_from() const { return state_from_; }

 private:
  const Xla& xla_;
  const Executable& executable_;
  std::vector<std::optional<size_t>> state_from_;
};

// Whether a parameter is state. XLA may also reuse a donated parameter's memory for a result of
// another shape, which is no new value of it.
bool IsCarried(const Signature& signature, size_t parameter);

// Waits for all of `events`, and lets go of them.
absl::Status AwaitAll(Client& client, std::vector<Event>& events);

// A Stepper on the C API. A parameter that the program donates but that is not state is kept.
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
  absl::Status ShareResults(const Stepper& owner) override;
  absl::Status Enqueue() override;
  absl::Status Await() override;
  absl::Status Release() override;
  absl::StatusOr<std::unique_ptr<Reader>> NewReader(std::vector<size_t> results) override;

 private:
  class EventReader;

  // One device's buffers: plain pointers for the C API, and the handles that own them.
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
