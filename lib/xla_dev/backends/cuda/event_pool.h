#pragma once

#include <array>
#include <memory>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/base/mutex.h"
#include "xla_dev/stream_executor/marker.h"

namespace xla_dev::cuda {

// Makes markers from CUDA events and takes the events back afterwards. Giving one back calls no
// driver function, so a marker may be dropped inside a callback. Thread-safe.
class EventPool {
 public:
  explicit EventPool(Context& context) : context_(context) {}
  EventPool(const EventPool&) = delete;
  EventPool& operator=(const EventPool&) = delete;
  ~EventPool();

  absl::StatusOr<std::shared_ptr<const Marker>> Record(CUstream stream, Timing timing);

  // `marker` comes from the pool of any device.
  static CUevent EventOf(const Marker& marker);

 private:
  class PooledMarker;

  absl::StatusOr<CUevent> Take(Timing timing);
  void GiveBack(CUevent event, Timing timing);

  Context& context_;
  Mutex mutex_;
  std::array<std::vector<CUevent>, 2> idle_ ABSL_GUARDED_BY(mutex_);  // By timing.
};

}  // namespace xla_dev::cuda
