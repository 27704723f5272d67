#include "xla_dev/backends/cuda/cuda_executor.h"

#include <array>
#include <map>

#include "xla_dev/backends/cuda/cuda_compiler.h"
#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/backends/cuda/event_pool.h"
#include "xla_dev/backends/cuda/kernel_source.h"
#include "xla_dev/base/affinity.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev::cuda {
namespace {

// The driver's copy and wait. Creating the stream made the context current.
class DriverCopier final : public RawCopier {
 public:
  DriverCopier(Context& context, CUstream stream, CUfunction step)
      : context_(context), stream_(stream), step_(step) {}
  ~DriverCopier() override {
    CUDA_CALL(context_, cuStreamSynchronize, stream_).IgnoreError();
    CUDA_CALL(context_, cuStreamDestroy, stream_).IgnoreError();
  }

  absl::Status LaunchStep(DeviceMemory word) override {
    std::array<uint64_t, 3> arguments = {word.address, kMultiplier, kIncrement};
    std::array<void*, 3> pointers = {&arguments[0], &arguments[1], &arguments[2]};
    return context_.Check(context_.driver().cuLaunchKernel(step_, 1, 1, 1, 1, 1, 1, 0, stream_,
                                                           pointers.data(), nullptr),
                          "a raw launch");
  }

  absl::Status RecordNewEvent() override {
    const Driver& driver = context_.driver();
    CUevent event = nullptr;
    XLA_DEV_RETURN_IF_ERROR(
        context_.Check(driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "cuEventCreate"));
    const CUresult recorded = driver.cuEventRecord(event, stream_);
    driver.cuEventDestroy(event);
    return context_.Check(recorded, "cuEventRecord");
  }

  absl::Status Wait() override { return Finish(CUDA_SUCCESS); }

  absl::Status ToDevice(ConstBytes source, DeviceMemory target) override {
    return Finish(
        context_.driver().cuMemcpyHtoDAsync(target.address, source.data(), source.size(), stream_));
  }
  absl::Status ToHost(DeviceMemory source, Bytes target) override {
    return Finish(
        context_.driver().cuMemcpyDtoHAsync(target.data(), source.address, target.size(), stream_));
  }

 private:
  absl::Status Finish(CUresult result) {
    if (result == CUDA_SUCCESS) result = context_.driver().cuStreamSynchronize(stream_);
    return context_.Check(result, "a raw copy");
  }

  Context& context_;
  CUstream stream_;
  CUfunction step_;
};

absl::StatusOr<bool> EnableAccess(Context& from, const Context& to) {
  int possible = 0;
  XLA_DEV_RETURN_IF_ERROR(
      CUDA_CALL(from, cuDeviceCanAccessPeer, &possible, from.device(), to.device()));
  if (possible == 0) return false;
  const CUresult result = from.driver().cuCtxEnablePeerAccess(to.handle(), 0);
  if (result == CUDA_ERROR_TOO_MANY_PEERS) return false;
  if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
    XLA_DEV_RETURN_IF_ERROR(from.Check(result, "cuCtxEnablePeerAccess"));
  return true;
}

class CudaExecutor final : public StreamExecutor,
                           public HasCompiler,
                           public HasContext,
                           public HasTensorCores {
 public:
  CudaExecutor(Platform& platform, DeviceDescription description, std::unique_ptr<Context> context)
      : StreamExecutor(platform, std::move(description)),
        context_(std::move(context)),
        events_(*context_),
        compiler_(*this, *context_) {}

  ~CudaExecutor() override {
    if (module_ != nullptr) CUDA_CALL(*context_, cuModuleUnload, module_).IgnoreError();
  }

  // Loading may wait for all work on the device, so it is done before there is any.
  absl::Status LoadKernels() {
    XLA_DEV_RETURN_IF_ERROR(CUDA_CALL(*context_, cuModuleLoadData, &module_, KernelImage()));
    XLA_DEV_RETURN_IF_ERROR(LoadKernel(FixedKernel::kFill, "Fill", 3));
    XLA_DEV_RETURN_IF_ERROR(LoadKernel(FixedKernel::kStep, "Step", 3));
    XLA_DEV_RETURN_IF_ERROR(LoadKernel(FixedKernel::kMix, "Mix", 7));
    XLA_DEV_RETURN_IF_ERROR(LoadKernel(FixedKernel::kWritePattern, "WritePattern", 4));
    XLA_DEV_RETURN_IF_ERROR(LoadKernel(FixedKernel::kCheckPattern, "CheckPattern", 5));
    XLA_DEV_RETURN_IF_ERROR(LoadKernel(FixedKernel::kMatrixProduct, "MatrixProduct", 4));
    XLA_DEV_RETURN_IF_ERROR(LoadKernel(FixedKernel::kCopySpans, "CopySpans", 2));
    return LoadKernel(FixedKernel::kTrap, "Trap", 0);
  }

  Compiler& compiler() override { return compiler_; }

  absl::StatusOr<std::unique_ptr<TensorCores>> OpenTensorCores() override {
    CUfunction function = nullptr;
    XLA_DEV_RETURN_IF_ERROR(
        CUDA_CALL(*context_, cuModuleGetFunction, &function, module_, "TensorProduct"));
    tensor_product_ = {"TensorProduct", 5, this, function};
    return CreateCudaTensorCores(*this, *context_, tensor_product_);
  }

  Context& context() const override { return *context_; }

  absl::Status status() const override { return context_->status(); }

  absl::StatusOr<const Kernel*> GetKernel(FixedKernel kernel) override {
    return &kernels_.at(kernel);
  }

  absl::StatusOr<std::unique_ptr<RawCopier>> CreateRawCopier() override {
    CUstream stream = nullptr;
    XLA_DEV_RETURN_IF_ERROR(CUDA_CALL(*context_, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
    return std::make_unique<DriverCopier>(
        *context_, stream, static_cast<CUfunction>(kernels_.at(FixedKernel::kStep).handle));
  }

  absl::StatusOr<bool> EnablePeerAccess(StreamExecutor& peer) override {
    if (&peer.platform() != &platform()) return InvalidArgument("the peer is of another platform");
    Context& other = dynamic_cast<HasContext&>(peer).context();
    // Both ways, since the driver may have either device's engine make the copy.
    XLA_DEV_ASSIGN_OR_RETURN(const bool there, EnableAccess(*context_, other));
    return there ? EnableAccess(other, *context_) : false;
  }

 private:
  absl::Status LoadKernel(FixedKernel kernel, const char* name, size_t parameters) {
    CUfunction function = nullptr;
    XLA_DEV_RETURN_IF_ERROR(CUDA_CALL(*context_, cuModuleGetFunction, &function, module_, name));
    kernels_[kernel] = {name, parameters, this, function};
    return absl::OkStatus();
  }

  absl::StatusOr<Stream::Ptr> DoCreateStream() override {
    XLA_DEV_RETURN_IF_ERROR(status());
    return CreateCudaStream(*this, *context_, events_);
  }

  absl::StatusOr<uint64_t> DoAllocate(size_t size) override {
    CUdeviceptr address = 0;
    const absl::Status result = CUDA_CALL(*context_, cuMemAlloc, &address, size);
    if (result.ok()) return address;
    return Annotate(result, fmt::format("cannot allocate {} bytes on cuda:{}", size, ordinal()));
  }

  void DoDeallocate(DeviceMemory memory) override {
    CUDA_CALL(*context_, cuMemFree, memory.address).IgnoreError();
  }

  absl::StatusOr<void*> DoAllocatePinned(size_t size) override {
    // Pages come from the NUMA node of the thread that pins them. Moving the thread needs no
    // privilege, whereas containers often forbid setting a memory policy.
    const ScopedAffinity near_device(description().near_cpus);
    void* address = nullptr;
    const absl::Status result =
        CUDA_CALL(*context_, cuMemHostAlloc, &address, size, unsigned{CU_MEMHOSTALLOC_PORTABLE});
    if (result.ok()) return address;
    return Annotate(result, fmt::format("cannot pin {} bytes of host memory", size));
  }

  void DoDeallocatePinned(void* address) override {
    CUDA_CALL(*context_, cuMemFreeHost, address).IgnoreError();
  }

  const std::unique_ptr<Context> context_;
  EventPool events_;
  CudaCompiler compiler_;

  CUmodule module_ = nullptr;
  std::map<FixedKernel, Kernel> kernels_;
  Kernel tensor_product_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<StreamExecutor>> CreateCudaExecutor(Platform& platform,
                                                                   const Driver& driver,
                                                                   int ordinal) {
  XLA_DEV_ASSIGN_OR_RETURN(std::unique_ptr<Context> context, Context::Retain(driver, ordinal));
  XLA_DEV_ASSIGN_OR_RETURN(DeviceDescription description, Describe(*context, ordinal));
  auto executor =
      std::make_unique<CudaExecutor>(platform, std::move(description), std::move(context));
  XLA_DEV_RETURN_IF_ERROR(executor->LoadKernels());
  return executor;
}

}  // namespace xla_dev::cuda
