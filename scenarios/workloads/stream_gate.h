#pragma once

#include <atomic>
#include <future>
#include <optional>

#include <absl/functional/function_ref.h>

#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

// Holds a stream back while the host enqueues, so that the device's clock does not count the host's
// delays. Nothing may be loaded or freed meanwhile, and no copy may have a pageable side.
class StreamGate {
 public:
  ~StreamGate() { Open(); }

  absl::Status Close(Stream& stream);

  // False if it had opened already. It does so after a while, since a driver with full queues, or
  // with CUDA_LAUNCH_BLOCKING, makes the host wait for the very work that is held.
  bool Open();

 private:
  std::promise<void> opened_;
  std::shared_ptr<std::atomic<bool>> closed_ = std::make_shared<std::atomic<bool>>(true);
  Stream::Ptr holder_;
};

// The time of what `enqueue` puts on `stream`, by the device's clock. Nothing if the gate could not
// hold all of it.
absl::StatusOr<std::optional<Nanos>> TimeOnDevice(Stream& stream, bool gated,
                                                  absl::FunctionRef<absl::Status()> enqueue);

}  // namespace xla_dev
