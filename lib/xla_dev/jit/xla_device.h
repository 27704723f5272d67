#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/mutex.h"
#include "xla_dev/jit/device.h"
#include "xla_dev/jit/device_context.h"
#include "xla_dev/jit/op_context.h"

namespace xla_dev {

enum class Placement : uint8_t { kDevice, kHost, kPinnedHost };

// One device of a backend, as ops on tensors see it. It creates its streams on first use and
// replaces those that fail. The backend must outlive it. Thread-safe.
class XlaDevice final : public Device {
 public:
  struct Options {
    std::optional<int> ordinal;  // By default, the backend's default.
    StreamMode stream_mode = StreamMode::kSingle;
    // Copies go through the TransferManager, asynchronously. Otherwise they are raw and blocking.
    bool transfer_as_literal = true;
    ShapeRepresentationFn shape_representation_fn;  // By default, the logical shape.
    PaddedShapeFn padded_shape_fn;                  // By default, the buffer's device shape.
    StreamBorrower download_borrower;               // By default, the backend's pool.
  };

  static absl::StatusOr<std::unique_ptr<XlaDevice>> Create(Backend& backend, Options options);

  // Internal unless `device` is an XlaDevice.
  static absl::StatusOr<const DeviceMetadata*> GetMetadata(const Device& device);

  ~XlaDevice() override;  // Waits as Sync does.

  std::string name() const override;
  const DeviceMetadata& metadata() const { return shared_->metadata; }

  // The backend's, so tensors outlive the device.
  CachingAllocator& allocator() const { return shared_->allocator; }

  // Uninitialised. A device tensor gets its memory from its first producer.
  absl::StatusOr<Tensor> AllocateTensor(PrimitiveType type, Dimensions dimensions,
                                        Placement placement = Placement::kDevice) const;

  // Parses the contents of a .npy file, and waits until the tensor holds its values.
  absl::StatusOr<Tensor> MakeTensorFromProto(std::string_view npy,
                                             Placement placement = Placement::kDevice);

  // The same context every time, until a stream has failed: then that stream alone is replaced,
  // in a new context. Fails if the device itself is lost.
  absl::StatusOr<std::shared_ptr<const DeviceContext>> GetDeviceContext() override;
  absl::Status EnsureDeviceContextOk() { return GetDeviceContext().status(); }

  // The context as it stands, failed or not. Null before the first use.
  std::shared_ptr<const DeviceContext> default_context() const;

  // Runs `kernel` on the calling thread, to enqueue work on the compute stream. It does not wait
  // for that work. After an error, reading an output gives the error.
  absl::Status Compute(OpTensors tensors, absl::FunctionRef<absl::Status(OpContext&)> kernel);

  // As Compute, for a kernel that finishes enqueueing later, on any thread. Its OpContext lives
  // until it calls the callback that it is given. `done` is then called once, even if the kernel
  // calls twice or drops its callback.
  void ComputeAsync(OpTensors tensors, absl::FunctionRef<void(OpContext&, DoneCallback)> kernel,
                    DoneCallback done);

  // Waits for all that was enqueued before the call, on any stream, with its completions and
  // releases. Returns the error of a stream that is still in use, or else that of a copy or a
  // replaced stream which no earlier Sync has covered.
  absl::Status Sync();

 private:
  class AsyncOp;
  explicit XlaDevice(std::shared_ptr<const DeviceContext::Shared> shared);

  absl::StatusOr<OpContext> MakeOpContext(OpTensors tensors);

  const std::shared_ptr<const DeviceContext::Shared> shared_;
  mutable Mutex mutex_;
  std::shared_ptr<const DeviceContext> context_ ABSL_GUARDED_BY(mutex_);
  // The failed streams that the last Sync drained and returned the error of.
  std::vector<StreamId> reported_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev
