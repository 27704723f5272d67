#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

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

  // These wait until they are done.
  absl::Status Upload(ConstBytes source, DeviceMemory target);
  template <typename T>
  absl::StatusOr<std::vector<T>> Download(DeviceMemory source) {
    std::vector<T> values(source.size / sizeof(T));
    XLA_DEV_RETURN_IF_ERROR(stream_->CopyToHost(source, std::as_writable_bytes(std::span(values))));
    XLA_DEV_RETURN_IF_ERROR(stream_->BlockHostUntilDone());
    return values;
  }

  // Looks on the device, so that the link plays no part. DataLoss names an address and its bits.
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

// Different at every call and in every process, so that old data is never right.
uint64_t FreshSeed();

}  // namespace xla_dev
