#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/base/thread_pool.h"
#include "xla_dev/runtime/staged_transfer.h"

namespace xla_dev {

// Blocking literal transfers, like TransferManager's, by two shortcuts for a GPU. Large arrays pass
// through a ring of pinned buffers that several threads fill, and a tuple's small arrays cross the
// link as one copy. Their gain has not been seen on a GPU, so nothing uses them unasked;
// `xla-dev bench shortcuts` measures it. One transfer runs at a time.
class FastTransfers {
 public:
  static constexpr size_t kChunk = size_t{2} << 20;
  static constexpr size_t kLargestGathered = size_t{16} << 10;

  // Pins two chunks for each thread, and one more. `executor` must outlive it.
  static absl::StatusOr<std::unique_ptr<FastTransfers>> Create(StreamExecutor& executor,
                                                               int threads = 4);

  FastTransfers(const FastTransfers&) = delete;
  FastTransfers& operator=(const FastTransfers&) = delete;
  ~FastTransfers();

  absl::Status TransferLiteralToDevice(Stream& stream, const Literal& source,
                                       const ShapedBuffer& target);
  absl::Status TransferLiteralFromDevice(Stream& stream, const ShapedBuffer& source,
                                         const Literal& target);

 private:
  using Copy = StagedTransfer::Copy;

  FastTransfers(StreamExecutor& executor, int threads)
      : executor_(executor), threads_(threads), helpers_(std::max(threads - 1, 1)) {}

  absl::Status Transfer(Stream& stream, Direction direction, const Literal& literal,
                        const ShapedBuffer& buffer);
  absl::Status Move(Stream& stream, Direction direction, std::span<const Copy> copies);
  absl::Status MoveGathered(Stream& stream, Direction direction, std::span<const Copy> copies);
  absl::Status MoveThroughRing(Stream& stream, Direction direction, const Copy& copy);
  // Moves every `threads_`th chunk, from the `thread`th on.
  absl::Status MoveShare(Stream& stream, Direction direction, const Copy& copy,
                         size_t thread) const;

  StreamExecutor& executor_;
  const size_t threads_;
  Mutex mutex_;
  HostBuffer ring_;
  HostBuffer parcel_;
  DeviceMemory parcel_on_device_;
  ThreadPool helpers_;
};

}  // namespace xla_dev
