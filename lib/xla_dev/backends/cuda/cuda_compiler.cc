#include "xla_dev/backends/cuda/cuda_compiler.h"

#include <algorithm>
#include <cmath>
#include <variant>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>

#include "xla_dev/backends/cuda/kernel_source.h"
#include "xla_dev/backends/cuda/shared_library.h"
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

absl::StatusOr<Nvrtc> Nvrtc::Load(int driver_version, int capability) {
  const absl::StatusOr<SharedLibrary> library =
      SharedLibrary::OpenFromToolkit("libnvrtc.so", driver_version);
  if (!library.ok()) {
    return Unimplemented("compiling for CUDA needs NVRTC, and {}", Message(library.status()));
  }
  Nvrtc nvrtc;
  const auto version = XLA_DEV_FIND(*library, nvrtcVersion);
  const auto count_architectures = XLA_DEV_FIND(*library, nvrtcGetNumSupportedArchs);
  const auto list_architectures = XLA_DEV_FIND(*library, nvrtcGetSupportedArchs);
  nvrtc.create_ = XLA_DEV_FIND(*library, nvrtcCreateProgram);
  nvrtc.destroy_ = XLA_DEV_FIND(*library, nvrtcDestroyProgram);
  nvrtc.compile_ = XLA_DEV_FIND(*library, nvrtcCompileProgram);
  nvrtc.describe_error_ = XLA_DEV_FIND(*library, nvrtcGetErrorString);
  nvrtc.log_ = {XLA_DEV_FIND(*library, nvrtcGetProgramLogSize),
                XLA_DEV_FIND(*library, nvrtcGetProgramLog)};
  int major = 0;
  int minor = 0;
  int count = 0;
  const bool usable =
      version && count_architectures && list_architectures && nvrtc.create_ && nvrtc.destroy_ &&
      nvrtc.compile_ && nvrtc.describe_error_ && nvrtc.log_.size && nvrtc.log_.copy &&
      version(&major, &minor) == NVRTC_SUCCESS && count_architectures(&count) == NVRTC_SUCCESS;
  std::vector<int> known(count);
  if (!usable || list_architectures(known.data()) != NVRTC_SUCCESS) {
    return Unimplemented("compiling for CUDA needs NVRTC, and the one installed does not work");
  }
  // NVRTC itself looks for this one on the library path alone.
  library->OpenSibling(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).IgnoreError();
  std::erase_if(known, [&](int architecture) { return architecture > capability; });
  if (known.empty()) {
    return Unimplemented("NVRTC {}.{} cannot compile for sm_{}; install an older one", major, minor,
                         capability);
  }

  // A GPU that is newer than NVRTC gets PTX, which its driver compiles.
  const int nearest = std::ranges::max(known);
  const bool exact = nearest == capability;
  nvrtc.image_ =
      exact
          ? Output{XLA_DEV_FIND(*library, nvrtcGetCUBINSize), XLA_DEV_FIND(*library, nvrtcGetCUBIN)}
          : Output{XLA_DEV_FIND(*library, nvrtcGetPTXSize), XLA_DEV_FIND(*library, nvrtcGetPTX)};
  if (!nvrtc.image_.size || !nvrtc.image_.copy) {
    return Unimplemented("NVRTC {}.{} cannot give the code that it compiles", major, minor);
  }
  nvrtc.architecture_ = fmt::format("{}_{}", exact ? "sm" : "compute", nearest);
  nvrtc.has_own_cache_ = std::pair(major, minor) >= std::pair(12, 9);
  nvrtc.version_ = fmt::format("NVRTC {}.{} {}", major, minor, nvrtc.architecture_);
  return nvrtc;
}

absl::StatusOr<std::string> Nvrtc::Compile(const std::string& source) const {
  const std::string architecture = "--gpu-architecture=" + architecture_;
  // Without fused multiply-adds each operation rounds as it does in the evaluator.
  std::vector<const char*> options = {architecture.c_str(), "--std=c++17", "--fmad=false",
                                      "--device-as-default-execution-space", "--disable-warnings"};
  // Or a compile time would depend on what earlier runs left on the disk.
  if (has_own_cache_) options.push_back("--no-cache");

  nvrtcProgram program = nullptr;
  nvrtcResult result = create_(&program, source.c_str(), "generated.cu", 0, nullptr, nullptr);
  if (result != NVRTC_SUCCESS) return Internal("nvrtcCreateProgram: {}", describe_error_(result));
  const absl::Cleanup destroy = [&] { destroy_(&program); };
  result = compile_(program, static_cast<int>(options.size()), options.data());
  std::string image = result == NVRTC_SUCCESS ? image_.Of(program) : "";
  if (!image.empty()) return image;

  constexpr size_t kLongestLog = 2000;
  const ErrorMaker& error = result == NVRTC_ERROR_OUT_OF_MEMORY               ? ResourceExhausted
                            : result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE ? Unimplemented
                                                                              : Internal;
  return error("{}: {}", describe_error_(result), log_.Of(program).substr(0, kLongestLog).c_str());
}

std::string Nvrtc::Output::Of(nvrtcProgram program) const {
  size_t bytes = 0;
  if (size(program, &bytes) != NVRTC_SUCCESS) return "";
  std::string text(bytes, '\0');
  return copy(program, text.data()) == NVRTC_SUCCESS ? text : "";
}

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
