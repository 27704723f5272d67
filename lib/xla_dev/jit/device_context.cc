#include "xla_dev/jit/device_context.h"

#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/shape/relayout.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {

absl::StatusOr<DownloadStreams::Loan> DownloadStreams::Borrow(const Event& producer) {
  if (Loan shared = Share(producer)) return shared;
  XLA_DEV_ASSIGN_OR_RETURN(StreamPool::Lease lease, borrower_(ordinal_));
  Loan loan = std::make_shared<StreamPool::Lease>(std::move(lease));
  const MutexLock lock(mutex_);
  in_use_.push_back({loan, producer});
  return loan;
}

DownloadStreams::Loan DownloadStreams::Share(const Event& producer) {
  constexpr size_t kEnoughStreams = 4;
  const MutexLock lock(mutex_);
  std::erase_if(in_use_, [](const InUse& one) { return one.loan.expired(); });
  for (InUse& one : in_use_) {
    if (!producer.Covers(one.producer)) continue;
    if (in_use_.size() < kEnoughStreams && !one.producer.Covers(producer)) continue;
    Loan loan = one.loan.lock();
    if (!loan || !(*loan)->ok()) continue;
    one.producer = producer;
    return loan;
  }
  return nullptr;
}

std::shared_ptr<const DeviceContext> DeviceContext::ForStream(
    Backend& backend, CachingAllocator& allocator, const std::shared_ptr<Stream>& stream) {
  DeviceMetadata metadata{.ordinal = allocator.executor().ordinal(),
                          .platform = &backend.platform(),
                          .stream_mode = StreamMode::kSingle,
                          .transfer_as_literal = true,
                          .shape_representation_fn = [](const Shape& logical) { return logical; }};
  return std::make_shared<DeviceContext>(
      std::make_shared<Shared>(Shared{std::move(metadata), backend, allocator}), stream, stream);
}

DeviceContext::DeviceContext(std::shared_ptr<const Shared> shared, std::shared_ptr<Stream> compute,
                             std::shared_ptr<Stream> upload)
    : shared_(std::move(shared)), compute_(std::move(compute)), upload_(std::move(upload)) {}

void DeviceContext::CopyCPUTensorToDevice(const Tensor& source, const Tensor& target,
                                          DoneCallback done) const {
  Copy(&DeviceContext::Upload, source, target, std::move(done));
}

void DeviceContext::CopyDeviceTensorToCPU(const Tensor& source, const Tensor& target,
                                          DoneCallback done) const {
  Copy(&DeviceContext::Download, source, target, std::move(done));
}

void DeviceContext::CopyDeviceTensorToDevice(const Tensor& source, const Tensor& target,
                                             DoneCallback done) const {
  Copy(&DeviceContext::CopyOnDevice, source, target, std::move(done));
}

absl::StatusOr<Tensor> DeviceContext::ToDevice(const Tensor& on_host) const {
  const Shape& shape = on_host.shape();
  XLA_DEV_ASSIGN_OR_RETURN(Tensor target, Tensor::OnDevice(shape.element_type(), shape.dimensions(),
                                                           shared_->allocator));
  XLA_DEV_RETURN_IF_ERROR(CopyAndWait(&DeviceContext::Upload, on_host, target));
  return target;
}

absl::StatusOr<Tensor> DeviceContext::ToHost(const Tensor& on_device) const {
  const Shape& shape = on_device.shape();
  XLA_DEV_ASSIGN_OR_RETURN(Tensor target, Tensor::OnHost(shape.element_type(), shape.dimensions()));
  XLA_DEV_RETURN_IF_ERROR(CopyAndWait(&DeviceContext::Download, on_device, target));
  return target;
}

absl::Status DeviceContext::CopyAndWait(CopyMethod copy, const Tensor& source,
                                        const Tensor& target) const {
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  const StatusFuture copied;
  Copy(copy, source, target, copied.Callback());
  return copied.Await();
}

void DeviceContext::Copy(CopyMethod copy, const Tensor& source, const Tensor& target,
                         DoneCallback done) const {
  absl::Status status = CheckCopy(copy, source, target);
  if (!status.ok() || source.empty()) return done(std::move(status));
  Pending pending = shared_->pending->Add(std::move(done));
  pending->source = source.storage();
  pending->target = target.storage();
  status = (this->*copy)(source, target, pending);
  if (!status.ok() && target.on_device()) target.xla_tensor()->MarkUndefined(status);
  if (pending) PendingWork::CallbackOf(std::move(pending))(std::move(status));
}

absl::Status DeviceContext::CheckCopy(CopyMethod copy, const Tensor& source,
                                      const Tensor& target) const {
  const Tensor* const on_host = copy == &DeviceContext::Upload     ? &source
                                : copy == &DeviceContext::Download ? &target
                                                                   : nullptr;
  for (const Tensor* tensor : {&source, &target}) {
    if (tensor != on_host) XLA_DEV_RETURN_IF_ERROR(CheckOnThisDevice(*tensor));
  }
  if (on_host != nullptr && on_host->on_device()) {
    return InvalidArgument("a device tensor was given in place of a host tensor");
  }
  if (source.shape() != target.shape()) {
    return InvalidArgument("cannot copy {} to {}", source.shape().ToString(),
                           target.shape().ToString());
  }
  const bool blocks = on_host != nullptr && !shared_->metadata.transfer_as_literal;
  return blocks ? CheckMayBlock() : CheckMayUseDevice();
}

absl::Status DeviceContext::Upload(const Tensor& source, const Tensor& target,
                                   Pending& pending) const {
  XLA_DEV_RETURN_IF_ERROR(BeginWrite(target, *upload_));
  return Transfer(Direction::kToDevice, *upload_, source, target, pending);
}

absl::Status DeviceContext::Download(const Tensor& source, const Tensor& target,
                                     Pending& pending) const {
  Stream* stream = compute_.get();
  if (shared_->downloads) {
    XLA_DEV_ASSIGN_OR_RETURN(DownloadStreams::Loan loan,
                             shared_->downloads->Borrow(source.xla_tensor()->definition_event()));
    stream = loan->get();
    pending->stream = std::move(loan);
  }
  XLA_DEV_RETURN_IF_ERROR(BeginRead(source, *stream));
  return Transfer(Direction::kToHost, *stream, target, source, pending);
}

absl::Status DeviceContext::Transfer(Direction direction, Stream& stream, const Tensor& on_host,
                                     const Tensor& on_device, Pending& pending) const {
  const bool uploads = direction == Direction::kToDevice;
  const ScopedShapedBuffer& buffer = *on_device.shaped_buffer();
  const auto define = [&](const Event& event) {
    if (uploads) on_device.xla_tensor()->ResetDefinitionEvent(event);
  };
  const auto copy_as_it_is = [&] {
    return StagedTransfer::EnqueueCopy(stream, direction, {on_host.bytes(), buffer.root()});
  };
  if (!shared_->metadata.transfer_as_literal) {
    XLA_DEV_RETURN_IF_ERROR(HostView(on_host, on_device).status());
    absl::Status status = copy_as_it_is();
    status.Update(stream.BlockHostUntilDone());
    if (status.ok()) define(Event());
    return status;
  }
  if (buffer.device_shape() == on_host.shape()) {
    copy_as_it_is().IgnoreError();  // A refusal fails the stream, and so the event.
    const Event copied = stream.RecordEvent();
    buffer.RecordUse(copied);
    define(copied);
    stream.OnCompletion(PendingWork::CallbackOf(std::move(pending)));
    return absl::OkStatus();
  }
  XLA_DEV_ASSIGN_OR_RETURN(const Literal literal, HostView(on_host, on_device));
  const TransferManager& transfers = shared_->backend.transfer_manager();
  XLA_DEV_ASSIGN_OR_RETURN(PendingTransfer transfer,
                           uploads
                               ? transfers.TransferLiteralToDeviceAsync(stream, literal, buffer)
                               : transfers.TransferLiteralFromDeviceAsync(stream, buffer, literal));
  define(transfer.copied());
  std::move(transfer).Then(PendingWork::CallbackOf(std::move(pending)));
  return absl::OkStatus();
}

absl::Status DeviceContext::CopyOnDevice(const Tensor& source, const Tensor& target,
                                         Pending& pending) const {
  XLA_DEV_RETURN_IF_ERROR(BeginRead(source, *compute_));
  XLA_DEV_RETURN_IF_ERROR(BeginWrite(target, *compute_));
  if (source.shaped_buffer()->device_shape() != target.shaped_buffer()->device_shape()) {
    return InvalidArgument("cannot copy a tensor stored as {} to one stored as {}",
                           source.shaped_buffer()->device_shape().ToString(),
                           target.shaped_buffer()->device_shape().ToString());
  }
  XLA_DEV_RETURN_IF_ERROR(
      compute_->CopyOnDevice(source.shaped_buffer()->root(), target.shaped_buffer()->root()));
  const Event copied = compute_->RecordEvent();
  source.shaped_buffer()->RecordUse(copied);
  target.shaped_buffer()->RecordUse(copied);
  target.xla_tensor()->ResetDefinitionEvent(copied);
  compute_->OnCompletion(PendingWork::CallbackOf(std::move(pending)));
  return absl::OkStatus();
}

absl::Status DeviceContext::BeginRead(const Tensor& tensor, Stream& stream) const {
  XLA_DEV_RETURN_IF_ERROR(CheckOnThisDevice(tensor));
  if (tensor.empty()) return absl::OkStatus();
  XLA_DEV_RETURN_IF_ERROR(tensor.xla_tensor()->WaitForDefinitionEventOnStream(stream));
  return DeviceMemoryFromTensor(tensor).status();
}

absl::Status DeviceContext::BeginWrite(const Tensor& tensor, Stream& stream) const {
  XLA_DEV_RETURN_IF_ERROR(CheckOnThisDevice(tensor));
  if (tensor.empty()) return absl::OkStatus();
  if (tensor.shaped_buffer() != nullptr) {
    return tensor.shaped_buffer()->WaitForLastUses(stream);
  }
  // No other stream is using memory that is allocated for this one.
  XLA_DEV_ASSIGN_OR_RETURN(const Shape stored, StoredShape(tensor.shape()));
  return tensor.xla_tensor()->AllocateShapedBuffer(shared_->backend.transfer_manager(), stored,
                                                   &stream);
}

absl::Status DeviceContext::CheckOnThisDevice(const Tensor& tensor) const {
  if (tensor.on_device() && (tensor.empty() || &tensor.xla_tensor()->allocator().executor() ==
                                                   &shared_->allocator.executor())) {
    return absl::OkStatus();
  }
  return InvalidArgument("the tensor is not on device {}", shared_->metadata.ordinal);
}

absl::StatusOr<Shape> DeviceContext::DeviceShape(const Shape& logical) const {
  XLA_DEV_ASSIGN_OR_RETURN(const Shape stored, StoredShape(logical));
  return shared_->backend.transfer_manager().HostShapeToDeviceShape(stored);
}

absl::StatusOr<Shape> DeviceContext::StoredShape(const Shape& logical) const {
  XLA_DEV_ASSIGN_OR_RETURN(Shape stored, shared_->metadata.shape_representation_fn(logical));
  if (stored.element_count() != logical.element_count() ||
      stored.element_type() != logical.element_type()) {
    return Internal("the shape representation function turned {} into {}, which has other elements",
                    logical.ToString(), stored.ToString());
  }
  return stored;
}

absl::StatusOr<Literal> DeviceContext::HostView(const Tensor& on_host,
                                                const Tensor& on_device) const {
  const Shape& stored = on_device.shaped_buffer()->device_shape();
  XLA_DEV_ASSIGN_OR_RETURN(const Shape view,
                           Shape::Array(stored.element_type(), stored.dimensions()));
  if (!shared_->metadata.transfer_as_literal && !SameElementOrder(view, stored)) {
    return FailedPrecondition("a raw copy cannot turn {} into {}; set transfer_as_literal",
                              on_host.shape().ToString(), stored.ToString());
  }
  return on_host.AsLiteral(view);
}

}  // namespace xla_dev
