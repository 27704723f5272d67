#include <absl/container/inlined_vector.h>

#include "xla_dev/backends/cuda/cuda_executor.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev::cuda {
namespace {

struct PendingCallback {
  std::shared_ptr<FirstError> sticky_error;
  DoneCallback callback;
};

void CUDA_CB Deliver(CUstream /*stream*/, CUresult result, void* data) {
  const std::unique_ptr<PendingCallback> pending(static_cast<PendingCallback*>(data));
  pending->callback(NoteResult(result, "earlier work on the stream", *pending->sticky_error));
}

class CudaStream final : public Stream {
 public:
  CudaStream(StreamExecutor& executor, Context& context, EventPool& events, CUstream stream)
      : Stream(executor), context_(context), events_(events), stream_(stream) {}

  void* native_handle() const override { return stream_; }

 private:
  ~CudaStream() override { CUDA_CALL(context_, cuStreamDestroy, stream_).IgnoreError(); }

  absl::Status DoCopyToDevice(ConstBytes source, uint64_t target) override {
    return CUDA_CALL(context_, cuMemcpyHtoDAsync, target, source.data(), source.size(), stream_);
  }

  absl::Status DoCopyToHost(uint64_t source, Bytes target) override {
    return CUDA_CALL(context_, cuMemcpyDtoHAsync, target.data(), source, target.size(), stream_);
  }

  absl::Status DoCopyOnDevice(DeviceMemory source, uint64_t target) override {
    return CUDA_CALL(context_, cuMemcpyDtoDAsync, target, source.address, source.size, stream_);
  }

  absl::Status DoCopyToPeer(DeviceMemory source, StreamExecutor& peer, uint64_t target) override {
    return CUDA_CALL(context_, cuMemcpyPeerAsync, target,
                     dynamic_cast<HasContext&>(peer).context().handle(), source.address,
                     context_.handle(), source.size, stream_);
  }

  absl::Status DoLaunch(const Kernel& kernel, LaunchDimensions dimensions,
                        KernelArguments arguments) override {
    absl::InlinedVector<void*, 8> pointers;
    for (const uint64_t& argument : arguments) pointers.push_back(const_cast<uint64_t*>(&argument));
    return CUDA_CALL(context_, cuLaunchKernel, static_cast<CUfunction>(kernel.handle),
                     dimensions.blocks, 1U, 1U, dimensions.threads_per_block, 1U, 1U, 0U, stream_,
                     arguments.empty() ? nullptr : pointers.data(), nullptr);
  }

  absl::Status DoEnqueueNative(absl::FunctionRef<absl::Status(void*)> enqueue) override {
    XLA_DEV_RETURN_IF_ERROR(context_.Check(context_.Bind(), "cuCtxSetCurrent"));
    return enqueue(stream_);
  }

  absl::StatusOr<std::shared_ptr<const Marker>> DoMark(Timing timing) override {
    return events_.Record(stream_, timing);
  }

  absl::Status DoWait(const std::shared_ptr<const Marker>& marker) override {
    return CUDA_CALL(context_, cuStreamWaitEvent, stream_, EventPool::EventOf(*marker), 0U);
  }

  void DoCallback(DoneCallback callback) override {
    // Not cuLaunchHostFunc, whose functions never run once the context has died.
    auto* const pending = new PendingCallback{context_.sticky_error(), std::move(callback)};
    const absl::Status status =
        CUDA_CALL(context_, cuStreamAddCallback, stream_, Deliver, pending, 0U);
    if (status.ok()) return;
    DoSynchronize().IgnoreError();
    std::unique_ptr<PendingCallback>(pending)->callback(status);
  }

  void DoOnCompletion(StreamHealth::Place place, DoneCallback user_done) override {
    DoneCallback done = [own = health(), place,
                         tell = std::move(user_done)](const absl::Status& device_status) mutable {
      absl::Status status = own->StatusAt(place);
      status.Update(device_status);
      own->Fail(device_status);
      tell(std::move(status));
    };
    // Polled, because a driver callback would stop the stream until it had returned.
    CompletionQueue& completions = executor().completions();
    auto marker = DoMark(Timing::kOff);
    if (marker.ok()) return completions.PostWhenFinished(id(), *std::move(marker), std::move(done));
    DoSynchronize().IgnoreError();
    completions.Post([error = marker.status(), tell = std::move(done)]() mutable { tell(error); });
  }

  absl::Status DoSynchronize() override {
    return CUDA_CALL(context_, cuStreamSynchronize, stream_);
  }

  Context& context_;
  EventPool& events_;
  CUstream stream_;
};

}  // namespace

absl::StatusOr<Stream::Ptr> CreateCudaStream(StreamExecutor& executor, Context& context,
                                             EventPool& events) {
  CUstream stream = nullptr;
  XLA_DEV_RETURN_IF_ERROR(CUDA_CALL(context, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
  return Stream::Ptr(new CudaStream(executor, context, events, stream));
}

}  // namespace xla_dev::cuda
