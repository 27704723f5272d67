#include "xla_dev/jit/xla_device.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include <absl/strings/ascii.h>

#include "xla_dev/base/status.h"
#include "xla_dev/shape/npy.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {
namespace {

absl::StatusOr<Shape> DefaultPaddedShape(const Tensor& tensor) {
  const ShapedBuffer* const buffer = tensor.shaped_buffer();
  return buffer != nullptr ? buffer->device_shape() : tensor.shape();
}

absl::StatusOr<std::shared_ptr<Stream>> KeepOrCreate(std::shared_ptr<Stream> stream,
                                                     StreamExecutor& executor) {
  if (stream && stream->ok()) return stream;
  XLA_DEV_ASSIGN_OR_RETURN(Stream::Ptr created, executor.CreateStream());
  // Retired, so that whoever happens to drop a context last does not wait for its streams.
  return std::shared_ptr<Stream>(created.release(),
                                 [](Stream* last) { Stream::Retire(Stream::Ptr(last)); });
}

}  // namespace

// The callback that an asynchronous kernel is given.
class XlaDevice::AsyncOp {
 public:
  AsyncOp(std::unique_ptr<OpContext> context, DoneCallback done)
      : context_(std::move(context)), done_(std::move(done)) {}
  AsyncOp(AsyncOp&&) noexcept = default;
  AsyncOp& operator=(AsyncOp&&) = delete;
  ~AsyncOp() {
    if (context_) (*this)(Aborted("the op dropped its completion without calling it"));
  }

  void operator()(absl::Status status) {
    if (!context_) return;
    status = std::exchange(context_, nullptr)->End(std::move(status));
    done_(std::move(status));
  }

 private:
  std::unique_ptr<OpContext> context_;
  DoneCallback done_;
};

XlaDevice::XlaDevice(std::shared_ptr<const DeviceContext::Shared> shared)
    : shared_(std::move(shared)) {}

XlaDevice::~XlaDevice() { Sync().IgnoreError(); }

absl::StatusOr<std::unique_ptr<XlaDevice>> XlaDevice::Create(Backend& backend, Options options) {
  const int ordinal = options.ordinal.value_or(backend.default_ordinal());
  XLA_DEV_ASSIGN_OR_RETURN(CachingAllocator* const allocator, backend.allocator(ordinal));
  static std::atomic<uint64_t> last_representation = 0;
  const uint64_t representation = options.shape_representation_fn ? ++last_representation : 0;
  if (!options.shape_representation_fn) {
    options.shape_representation_fn = [](const Shape& logical) { return logical; };
  }
  if (!options.padded_shape_fn) options.padded_shape_fn = DefaultPaddedShape;
  if (!options.download_borrower) options.download_borrower = backend.stream_borrower();

  std::shared_ptr<DownloadStreams> downloads;
  if (options.stream_mode == StreamMode::kMulti) {
    downloads = std::make_shared<DownloadStreams>(std::move(options.download_borrower), ordinal);
  }
  DeviceMetadata metadata{
      .ordinal = ordinal,
      .platform = &backend.platform(),
      .compilation_device_type =
          fmt::format("XLA_{}_JIT", absl::AsciiStrToUpper(backend.platform().name())),
      .stream_mode = options.stream_mode,
      .transfer_as_literal = options.transfer_as_literal,
      .shape_representation_fn = std::move(options.shape_representation_fn),
      .padded_shape_fn = std::move(options.padded_shape_fn),
  };
  return std::unique_ptr<XlaDevice>(new XlaDevice(std::make_shared<DeviceContext::Shared>(
      DeviceContext::Shared{.metadata = std::move(metadata),
                            .backend = backend,
                            .allocator = *allocator,
                            .downloads = std::move(downloads),
                            .representation = representation})));
}

absl::StatusOr<const DeviceMetadata*> XlaDevice::GetMetadata(const Device& device) {
  const auto* const xla_device = dynamic_cast<const XlaDevice*>(&device);
  if (xla_device == nullptr) return Internal("{} is not an XLA device", device.name());
  return &xla_device->metadata();
}

std::string XlaDevice::name() const {
  return fmt::format("{}:{}", metadata().platform->name(), metadata().ordinal);
}

absl::StatusOr<Tensor> XlaDevice::AllocateTensor(PrimitiveType type, Dimensions dimensions,
                                                 Placement placement) const {
  if (placement == Placement::kDevice) {
    return Tensor::OnDevice(type, std::move(dimensions), allocator());
  }
  if (placement == Placement::kHost) return Tensor::OnHost(type, std::move(dimensions));
  XLA_DEV_ASSIGN_OR_RETURN(const Shape shape, Shape::Array(type, dimensions));
  XLA_DEV_ASSIGN_OR_RETURN(HostBuffer pinned,
                           allocator().executor().AllocatePinned(shape.byte_size()));
  return Tensor::OnHost(type, std::move(dimensions), std::move(pinned));
}

absl::StatusOr<Tensor> XlaDevice::MakeTensorFromProto(std::string_view npy, Placement placement) {
  XLA_DEV_ASSIGN_OR_RETURN(const Literal literal, ParseNpy(npy));
  XLA_DEV_ASSIGN_OR_RETURN(Tensor parsed, Tensor::FromLiteral(literal));
  if (placement == Placement::kHost) return parsed;
  if (placement == Placement::kDevice) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto context, GetDeviceContext());
    return context->ToDevice(parsed);
  }
  XLA_DEV_ASSIGN_OR_RETURN(Tensor pinned, AllocateTensor(literal.shape().element_type(),
                                                         literal.shape().dimensions(), placement));
  std::ranges::copy(parsed.bytes(), pinned.bytes().begin());
  return pinned;
}

absl::StatusOr<std::shared_ptr<const DeviceContext>> XlaDevice::GetDeviceContext() {
  StreamExecutor& executor = allocator().executor();
  XLA_DEV_RETURN_IF_ERROR(executor.status());
  const MutexLock lock(mutex_);
  if (context_ && context_->compute_->ok() && context_->upload_->ok()) return context_;

  const std::shared_ptr<Stream> old_compute = context_ ? context_->compute_ : nullptr;
  const std::shared_ptr<Stream> old_upload = context_ ? context_->upload_ : nullptr;
  XLA_DEV_ASSIGN_OR_RETURN(const std::shared_ptr<Stream> compute,
                           KeepOrCreate(old_compute, executor));
  std::shared_ptr<Stream> upload = compute;
  if (metadata().stream_mode == StreamMode::kMulti) {
    XLA_DEV_ASSIGN_OR_RETURN(upload, KeepOrCreate(old_upload, executor));
  }
  // Sync still owes the work and the error of a stream that has been replaced.
  for (const std::shared_ptr<Stream>& old : {old_compute, old_upload}) {
    if (!old || old == compute || old == upload) continue;
    if (std::ranges::count(reported_, old->id()) > 0) continue;
    old->OnCompletion(PendingWork::CallbackOf(shared_->pending->Add([](const absl::Status&) {})));
  }
  context_ = std::make_shared<DeviceContext>(shared_, compute, upload);
  return context_;
}

std::shared_ptr<const DeviceContext> XlaDevice::default_context() const {
  const MutexLock lock(mutex_);
  return context_;
}

absl::StatusOr<OpContext> XlaDevice::MakeOpContext(OpTensors tensors) {
  absl::StatusOr<std::shared_ptr<const DeviceContext>> context = GetDeviceContext();
  if (!context.ok()) {
    for (const Tensor& output : tensors.outputs) {
      if (output.xla_tensor() != nullptr) output.xla_tensor()->MarkUndefined(context.status());
    }
    return context.status();
  }
  OpContext op(*std::move(context), std::move(tensors));
  if (absl::Status begun = op.Begin(); !begun.ok()) return op.End(std::move(begun));
  return op;
}

absl::Status XlaDevice::Compute(OpTensors tensors,
                                absl::FunctionRef<absl::Status(OpContext&)> kernel) {
  XLA_DEV_ASSIGN_OR_RETURN(OpContext op, MakeOpContext(std::move(tensors)));
  return op.End(kernel(op));
}

void XlaDevice::ComputeAsync(OpTensors tensors,
                             absl::FunctionRef<void(OpContext&, DoneCallback)> kernel,
                             DoneCallback done) {
  absl::StatusOr<OpContext> made = MakeOpContext(std::move(tensors));
  if (!made.ok()) return done(made.status());
  auto owned = std::make_unique<OpContext>(*std::move(made));
  OpContext& op = *owned;
  kernel(op, AsyncOp(std::move(owned), std::move(done)));
}

absl::Status XlaDevice::Sync() {
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  const std::shared_ptr<const DeviceContext> context = default_context();
  if (!context) return absl::OkStatus();
  absl::Status status;
  std::vector<StreamId> failed;
  for (Stream* stream : {&context->compute_stream(), &context->upload_stream()}) {
    const absl::Status drained = stream->BlockHostUntilDone();
    if (!drained.ok()) failed.push_back(stream->id());
    status.Update(drained);
  }
  {
    const MutexLock lock(mutex_);
    reported_ = std::move(failed);
  }
  status.Update(shared_->pending->Await());
  shared_->backend.deferred_releases().ReleaseFinished();
  status.Update(allocator().executor().AwaitCompletions());
  return status;
}

}  // namespace xla_dev
