#pragma once

#include <atomic>
#include <optional>

#include <absl/container/inlined_vector.h>
#include <absl/status/status.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/runtime/shaped_buffer.h"
#include "xla_dev/runtime/transfer_manager.h"

namespace xla_dev {

// A tensor's storage on a device, and the event after which it holds its value. It starts without
// memory: the first producer allocates that. Thread-safe.
class XlaTensor {
 public:
  explicit XlaTensor(CachingAllocator& allocator) : allocator_(allocator) {}

  CachingAllocator& allocator() const { return allocator_; }

  // Null until it is allocated; the same from then on.
  const ScopedShapedBuffer* shaped_buffer() const {
    return published_.load(std::memory_order_acquire);
  }

  // Does nothing if there is a buffer already. A failure leaves the tensor unallocated. `stream` is
  // as for CachingAllocator::Allocate.
  absl::Status AllocateShapedBuffer(const TransferManager& transfers, const Shape& shape,
                                    const Stream* stream = nullptr);

  // Orders `stream` after the producer, unless it is already. Gives the producer's error, if that
  // is known by now; otherwise the stream inherits it later.
  absl::Status WaitForDefinitionEventOnStream(Stream& stream);

  // The work before `event` gives the tensor its value.
  void ResetDefinitionEvent(Event event);

  // The producer failed: readers get `error` until the tensor is defined again.
  void MarkUndefined(absl::Status error);

  // One or the other, by how enqueueing the producer went.
  void Define(const absl::Status& status, const Event& event);

  // Unrecorded if there is none.
  Event definition_event() const;

 private:
  CachingAllocator& allocator_;
  mutable Mutex mutex_;
  std::optional<ScopedShapedBuffer> buffer_ ABSL_GUARDED_BY(mutex_);
  std::atomic<const ScopedShapedBuffer*> published_ = nullptr;  // Every op asks, several times.
  Event definition_event_ ABSL_GUARDED_BY(mutex_);
  absl::Status definition_error_ ABSL_GUARDED_BY(mutex_);
  absl::InlinedVector<StreamId, 4> ordered_streams_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev
