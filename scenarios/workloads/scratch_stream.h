#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/pattern.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/fixed_kernels.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

// A stream, and memory straight from the driver that lives until the stream has drained.
class ScratchStream {
 public:
  static absl::StatusOr<std::unique_ptr<ScratchStream>> Create(StreamExecutor& executor);

  ScratchStream(const ScratchStream&) = delete;
  ScratchStream& operator=(const ScratchStream&) = delete;
  ~ScratchStream();

  Stream& stream() const { return *stream_; }

  absl::StatusOr<DeviceMemory> Allocate(size_t size);
  absl::StatusOr<Bytes> AllocatePinned(size_t size);

  // Upload and Download wait until they are done.
  absl::Status Upload(ConstBytes source, DeviceMemory target);
  template <typename T>
  absl::StatusOr<std::vector<T>> Download(DeviceMemory source) {
    std::vector<T> values(source.size / sizeof(T));
    XLA_DEV_RETURN_IF_ERROR(stream_->CopyToHost(source, std::as_writable_bytes(std::span(values))));
    XLA_DEV_RETURN_IF_ERROR(stream_->BlockHostUntilDone());
    return values;
  }

  // Compares on the device, so that the link plays no part. DataLoss names an address and its bits.
  absl::Status ExpectPattern(DeviceMemory region, const Pattern& pattern, bool inverted = false);

 private:
  explicit ScratchStream(Stream::Ptr stream)
      : executor_(stream->executor()), stream_(std::move(stream)) {}

  StreamExecutor& executor_;
  std::vector<DeviceMemory> regions_;
  std::vector<HostBuffer> pinned_;
  DeviceMemory mismatch_;
  Stream::Ptr stream_;
};

// A seed that differs at every call and in every process, so that old data can never pass.
uint64_t FreshSeed();

// Holds a stream back while the host enqueues, so that the device's clock does not count the host's
// delays. Nothing may be loaded or freed meanwhile, and no copy may have a pageable side.
class StreamGate {
 public:
  ~StreamGate() { Open(); }

  absl::Status Close(Stream& stream);

  // False if the gate had already opened by itself. It does so after a while, since a driver with
  // full queues, or with CUDA_LAUNCH_BLOCKING, makes the host wait for the very work that is held.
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
