#pragma once

#include <map>

#include <absl/status/statusor.h>

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/base/mutex.h"

namespace xla_dev {

class StreamExecutor;

// Pinned memory for what a transfer makes on its way, such as a converted array. It is kept for the
// next transfer, since pinning costs more than copying. Thread-safe.
class StagingCache {
 public:
  explicit StagingCache(StreamExecutor& executor) : executor_(executor) {}

  // Pageable if it is larger than all that may be kept.
  absl::StatusOr<HostBuffer> Borrow(size_t size);
  void Clear();

 private:
  static constexpr size_t kMostKept = size_t{256} << 20;

  HostBuffer Take(size_t capacity);
  void Keep(HostBuffer buffer);

  StreamExecutor& executor_;
  Mutex mutex_;
  std::multimap<size_t, HostBuffer> idle_ ABSL_GUARDED_BY(mutex_);  // By their sizes.
  size_t kept_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace xla_dev
