#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/status_future.h"
#include "xla_dev/jit/pending_work.h"
#include "xla_dev/jit/tensor.h"
#include "xla_dev/runtime/backend.h"
#include "xla_dev/runtime/stream_pool.h"
#include "xla_dev/shape/shape.h"
#include "xla_dev/stream_executor/platform.h"

namespace xla_dev {

enum class StreamMode : uint8_t {
  kSingle,  // One stream does everything.
  kMulti,   // Compute and uploads have one each, and every download borrows its own.
};

// Maps a tensor's logical shape to the one it is stored in: other dimensions or another layout for
// the same elements.
using ShapeRepresentationFn = std::function<absl::StatusOr<Shape>(const Shape& logical)>;

// The shape that a tensor physically takes up.
using PaddedShapeFn = std::function<absl::StatusOr<Shape>(const Tensor&)>;

// What never changes about an XlaDevice.
struct DeviceMetadata {
  int ordinal;
  const Platform* platform;
  std::string compilation_device_type;
  StreamMode stream_mode;
  bool transfer_as_literal;
  ShapeRepresentationFn shape_representation_fn;
  PaddedShapeFn padded_shape_fn;
};

// The streams that a device's downloads have borrowed. Thread-safe.
//
// A download must never wait behind one whose producer is slower than its own. But a GPU has only a
// few work queues, and streams beyond those wait for each other. So downloads share a stream where
// that adds no wait: those of one producer always do, and past four streams, so do later ones of
// the same stream of producers.
class DownloadStreams {
 public:
  using Loan = std::shared_ptr<const StreamPool::Lease>;

  DownloadStreams(StreamBorrower borrower, int ordinal)
      : borrower_(std::move(borrower)), ordinal_(ordinal) {}

  // For a download of what is defined by `producer`.
  absl::StatusOr<Loan> Borrow(const Event& producer);

 private:
  struct InUse {
    std::weak_ptr<const StreamPool::Lease> loan;
    Event producer;  // The latest that it waits for.
  };

  Loan Share(const Event& producer);

  const StreamBorrower borrower_;
  const int ordinal_;
  Mutex mutex_;
  std::vector<InUse> in_use_ ABSL_GUARDED_BY(mutex_);
};

// An XlaDevice's streams at one time, and the copies that run on them. It co-owns the streams, so
// it stays usable after the device has replaced them. Thread-safe.
class DeviceContext {
 public:
  // What all contexts of one device have in common.
  struct Shared {
    DeviceMetadata metadata;
    Backend& backend;
    CachingAllocator& allocator;
    std::shared_ptr<DownloadStreams> downloads;  // Null with a single stream.
    std::shared_ptr<PendingWork> pending = std::make_shared<PendingWork>();
    // Equal for devices that store tensors alike: 0 for the default way.
    uint64_t representation = 0;
  };

  // For a device of a program's own, with one stream and its own allocator.
  static std::shared_ptr<const DeviceContext> ForStream(Backend& backend,
                                                        CachingAllocator& allocator,
                                                        const std::shared_ptr<Stream>& stream);

  // With a single stream, `compute` and `upload` are the same.
  DeviceContext(std::shared_ptr<const Shared> shared, std::shared_ptr<Stream> compute,
                std::shared_ptr<Stream> upload);

  const Shared& shared() const { return *shared_; }
  Stream& compute_stream() const { return *compute_; }
  Stream& upload_stream() const { return *upload_; }

  // Each copy calls `done` exactly once, when the data has arrived or the copy has failed: as a
  // completion, or before it returns. Until then it keeps its host tensor alive, and the
  // caller must leave that alone. Work on the device tensor may be enqueued at once.
  void CopyCPUTensorToDevice(const Tensor& source, const Tensor& target, DoneCallback done) const;
  void CopyDeviceTensorToCPU(const Tensor& source, const Tensor& target, DoneCallback done) const;
  void CopyDeviceTensorToDevice(const Tensor& source, const Tensor& target,
                                DoneCallback done) const;

  // These wait for the copy, and give a new tensor.
  absl::StatusOr<Tensor> ToDevice(const Tensor& on_host) const;
  absl::StatusOr<Tensor> ToHost(const Tensor& on_device) const;

  // The shape that a new tensor's buffer gets.
  absl::StatusOr<Shape> DeviceShape(const Shape& logical) const;

  // For those who enqueue their own work on device tensors; empty tensors need none of it.
  // Orders `stream` after the tensor's producer.
  absl::Status BeginRead(const Tensor& tensor, Stream& stream) const;
  // Gives the tensor memory if it has none, and orders `stream` after its last use.
  absl::Status BeginWrite(const Tensor& tensor, Stream& stream) const;

  // InvalidArgument unless the tensor was allocated on this device.
  absl::Status CheckOnThisDevice(const Tensor& tensor) const;

 private:
  friend class XlaDevice;
  using Pending = std::shared_ptr<PendingWork::Item>;
  using CopyMethod = absl::Status (DeviceContext::*)(const Tensor&, const Tensor&, Pending&) const;

  absl::Status CheckCopy(CopyMethod copy, const Tensor& source, const Tensor& target) const;
  absl::StatusOr<Shape> StoredShape(const Shape& logical) const;

  // The host tensor in the stored shape's dimensions.
  absl::StatusOr<Literal> HostView(const Tensor& on_host, const Tensor& on_device) const;

  // A copy that was enqueued takes `pending` with it. One that was refused, or that has finished
  // already, leaves it to be finished with the status that it returns.
  absl::Status Upload(const Tensor& source, const Tensor& target, Pending& pending) const;
  absl::Status Download(const Tensor& source, const Tensor& target, Pending& pending) const;
  absl::Status CopyOnDevice(const Tensor& source, const Tensor& target, Pending& pending) const;
  void Copy(CopyMethod copy, const Tensor& source, const Tensor& target, DoneCallback done) const;

  // Enqueues a copy between the host and the device, in either direction.
  absl::Status Transfer(Direction direction, Stream& stream, const Tensor& on_host,
                        const Tensor& on_device, Pending& pending) const;

  absl::Status CopyAndWait(CopyMethod copy, const Tensor& source, const Tensor& target) const;

  const std::shared_ptr<const Shared> shared_;
  const std::shared_ptr<Stream> compute_;
  const std::shared_ptr<Stream> upload_;
};

}  // namespace xla_dev
