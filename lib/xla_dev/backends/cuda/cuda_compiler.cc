#include "xla_dev/backends/cuda/cuda_compiler.h"

#include <cmath>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "xla_dev/backends/cuda/kernel_source.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::cuda {
namespace {

// "9.0" gives 90.
int CapabilityOf(const DeviceDescription& device) {
  return static_cast<int>(std::lround(10 * ToNumber(device.compute_capability)));
}

class CudaCode final : public DeviceCode {
 public:
  CudaCode(const StreamExecutor& executor, Context& context)
      : executor_(executor), context_(context) {}
  ~CudaCode() override {
    if (module_ != nullptr) CUDA_CALL(context_, cuModuleUnload, module_).IgnoreError();
  }

  void AddLibraryCall(Cublas& cublas, const compiler::Step& step) {
    steps_.emplace_back(LibraryCall{cublas, std::get<compiler::MatMul>(step.work), NameOf(step)});
  }

  absl::Status AddKernel(const compiler::Step& step) {
    KernelSource source = WriteKernel(step);
    if (source.blocks > INT32_MAX) return Unimplemented("a step is too large for one grid");
    // The layers of a model give the same kernels over and over.
    const auto [number, is_new] = numbers_.try_emplace(source.definition, definitions_.size());
    if (is_new) definitions_.push_back(std::move(source.definition));
    steps_.emplace_back(KernelCall{{NameOf(step), step.buffers.size(), &executor_},
                                   {static_cast<uint32_t>(source.blocks), kThreadsPerBlock},
                                   number->second});
    return absl::OkStatus();
  }

  bool has_kernels() const { return !definitions_.empty(); }

  absl::Status CompileKernels(const Nvrtc& nvrtc) {
    numbers_.clear();
    XLA_DEV_ASSIGN_OR_RETURN(const std::string image,
                             nvrtc.Compile(WriteProgram(std::exchange(definitions_, {}))));
    XLA_DEV_RETURN_IF_ERROR(CUDA_CALL(context_, cuModuleLoadData, &module_, image.c_str()));
    for (Call& step : steps_) {
      auto* const call = std::get_if<KernelCall>(&step);
      if (call == nullptr) continue;
      CUfunction function = nullptr;
      XLA_DEV_RETURN_IF_ERROR(CUDA_CALL(context_, cuModuleGetFunction, &function, module_,
                                        KernelName(call->definition).c_str()));
      call->kernel.handle = function;
    }
    return absl::OkStatus();
  }

  absl::Status Launch(size_t step, Stream& stream, KernelArguments buffers,
                      ThreadPool* /*pool*/) const override {
    if (const auto* const call = std::get_if<KernelCall>(&steps_[step])) {
      return stream.Launch(call->kernel, call->dimensions, buffers);
    }
    const auto& call = std::get<LibraryCall>(steps_[step]);
    return stream.EnqueueNative(
        [&](void* handle) {
          return call.cublas.Multiply(call.matmul, buffers, static_cast<CUstream>(handle));
        },
        call.name);
  }

 private:
  struct KernelCall {
    Kernel kernel;
    LaunchDimensions dimensions;
    size_t definition;
  };
  struct LibraryCall {
    Cublas& cublas;
    compiler::MatMul matmul;
    std::string name;
  };
  using Call = std::variant<KernelCall, LibraryCall>;

  const StreamExecutor& executor_;
  Context& context_;
  std::vector<Call> steps_;
  std::vector<std::string> definitions_;
  absl::flat_hash_map<std::string, size_t> numbers_;
  CUmodule module_ = nullptr;
};

}  // namespace

CudaCompiler::CudaCompiler(const StreamExecutor& executor, Context& context)
    : executor_(executor), context_(context), capability_(CapabilityOf(executor.description())) {}

std::string_view CudaCompiler::version() {
  return GetNvrtc().ok() ? std::string_view(GetNvrtc()->version()) : "no NVRTC";
}

absl::StatusOr<std::unique_ptr<DeviceCode>> CudaCompiler::Load(const compiler::Schedule& schedule) {
  auto code = std::make_unique<CudaCode>(executor_, context_);
  for (const compiler::Step& step : schedule.steps) {
    const auto* const matmul = std::get_if<compiler::MatMul>(&step.work);
    XLA_DEV_ASSIGN_OR_RETURN(Cublas* const cublas, matmul != nullptr ? GetCublas() : nullptr);
    if (cublas != nullptr && cublas->Takes(*matmul)) {
      code->AddLibraryCall(*cublas, step);
    } else {
      XLA_DEV_RETURN_IF_ERROR(code->AddKernel(step));
    }
  }
  if (code->has_kernels()) {
    XLA_DEV_RETURN_IF_ERROR(GetNvrtc().status());
    XLA_DEV_RETURN_IF_ERROR(code->CompileKernels(*GetNvrtc()));
  }
  return code;
}

absl::StatusOr<std::string> CudaCompiler::ProductLibrary() {
  XLA_DEV_ASSIGN_OR_RETURN(const Cublas* const cublas, GetCublas());
  if (cublas == nullptr) return Unimplemented("cuBLAS is missing, or does not start");
  return cublas->version();
}

absl::StatusOr<bool> CudaCompiler::UsesTf32(const compiler::Schedule& schedule) {
  for (const compiler::Step& step : schedule.steps) {
    const auto* const matmul = std::get_if<compiler::MatMul>(&step.work);
    if (matmul == nullptr) continue;
    XLA_DEV_ASSIGN_OR_RETURN(const Cublas* const cublas, GetCublas());
    if (cublas != nullptr && cublas->Takes(*matmul) && cublas->UsesTf32(*matmul)) return true;
  }
  return false;
}

const absl::StatusOr<Nvrtc>& CudaCompiler::GetNvrtc() {
  std::call_once(nvrtc_loaded_,
                 [&] { nvrtc_ = Nvrtc::Load(context_.driver().version, capability_); });
  return nvrtc_;
}

absl::StatusOr<Cublas*> CudaCompiler::GetCublas() {
  const MutexLock lock(mutex_);
  if (!cublas_) {
    XLA_DEV_ASSIGN_OR_RETURN(cublas_, Cublas::Load(context_, capability_));
  }
  return cublas_->get();
}

}  // namespace xla_dev::cuda
