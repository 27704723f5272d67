#include "xla_dev/backends/cuda/event_pool.h"

#include <cmath>

#include "xla_dev/base/status.h"

namespace xla_dev::cuda {

class EventPool::PooledMarker final : public Marker {
 public:
  PooledMarker(EventPool& pool, CUevent event, Timing timing)
      : pool_(pool), event_(event), timing_(timing) {}
  // A pending event may be recorded again: the waits on it keep the work they captured.
  ~PooledMarker() override { pool_.GiveBack(event_, timing_); }

  CUevent event() const { return event_; }

  std::optional<absl::Status> Poll() const override {
    Context& context = pool_.context_;
    CUresult result = context.Bind();
    if (result == CUDA_SUCCESS) result = context.driver().cuEventQuery(event_);
    if (result == CUDA_ERROR_NOT_READY) return std::nullopt;
    return context.Check(result, "cuEventQuery");
  }

  absl::Status Await() const override {
    return CUDA_CALL(pool_.context_, cuEventSynchronize, event_);
  }

  absl::StatusOr<Nanos> ElapsedSince(const Marker& start) const override {
    Context& context = pool_.context_;
    float milliseconds = 0;
    XLA_DEV_RETURN_IF_ERROR(context.Call("cuEventElapsedTime", context.driver().event_elapsed_time,
                                         &milliseconds, EventOf(start), event_));
    return std::llround(static_cast<double>(milliseconds) * kMillisecond);
  }

 private:
  EventPool& pool_;
  CUevent event_;
  Timing timing_;
};

EventPool::~EventPool() {
  for (const std::vector<CUevent>& events : idle_) {
    for (CUevent event : events) CUDA_CALL(context_, cuEventDestroy, event).IgnoreError();
  }
}

absl::StatusOr<std::shared_ptr<const Marker>> EventPool::Record(CUstream stream, Timing timing) {
  XLA_DEV_ASSIGN_OR_RETURN(CUevent event, Take(timing));
  auto marker = std::make_shared<PooledMarker>(*this, event, timing);
  XLA_DEV_RETURN_IF_ERROR(CUDA_CALL(context_, cuEventRecord, event, stream));
  return marker;
}

CUevent EventPool::EventOf(const Marker& marker) {
  return static_cast<const PooledMarker&>(marker).event();
}

absl::StatusOr<CUevent> EventPool::Take(Timing timing) {
  CUevent event = nullptr;
  {
    const MutexLock lock(mutex_);
    std::vector<CUevent>& idle = idle_[static_cast<size_t>(timing)];
    if (!idle.empty()) {
      event = idle.back();
      idle.pop_back();
      return event;
    }
  }
  XLA_DEV_RETURN_IF_ERROR(
      CUDA_CALL(context_, cuEventCreate, &event,
                timing == Timing::kOn ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
  return event;
}

void EventPool::GiveBack(CUevent event, Timing timing) {
  const MutexLock lock(mutex_);
  idle_[static_cast<size_t>(timing)].push_back(event);
}

}  // namespace xla_dev::cuda
