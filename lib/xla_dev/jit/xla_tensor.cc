#include "xla_dev/jit/xla_tensor.h"

#include <algorithm>
#include <utility>

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::Status XlaTensor::AllocateShapedBuffer(const TransferManager& transfers, const Shape& shape,
                                             const Stream* stream) {
  if (shaped_buffer() != nullptr) return absl::OkStatus();
  // Outside the lock: an allocation may wait for completions, which may use this tensor.
  XLA_DEV_ASSIGN_OR_RETURN(ScopedShapedBuffer buffer,
                           transfers.AllocateScopedShapedBuffer(shape, allocator_, stream));
  const MutexLock lock(mutex_);
  if (!buffer_) published_.store(&buffer_.emplace(std::move(buffer)), std::memory_order_release);
  return absl::OkStatus();
}

absl::Status XlaTensor::WaitForDefinitionEventOnStream(Stream& stream) {
  const MutexLock lock(mutex_);
  XLA_DEV_RETURN_IF_ERROR(definition_error_);
  if (!definition_event_.recorded() || std::ranges::count(ordered_streams_, stream.id()) > 0) {
    return absl::OkStatus();
  }
  XLA_DEV_RETURN_IF_ERROR(stream.WaitFor(definition_event_));
  ordered_streams_.push_back(stream.id());
  return absl::OkStatus();
}

void XlaTensor::ResetDefinitionEvent(Event event) {
  const MutexLock lock(mutex_);
  ordered_streams_ = {event.stream_id()};
  definition_event_ = std::move(event);
  definition_error_ = absl::OkStatus();
}

void XlaTensor::MarkUndefined(absl::Status error) {
  const MutexLock lock(mutex_);
  definition_error_ = std::move(error);
}

void XlaTensor::Define(const absl::Status& status, const Event& event) {
  if (status.ok()) {
    ResetDefinitionEvent(event);
  } else {
    MarkUndefined(status);
  }
}

Event XlaTensor::definition_event() const {
  const MutexLock lock(mutex_);
  return definition_event_;
}

}  // namespace xla_dev
