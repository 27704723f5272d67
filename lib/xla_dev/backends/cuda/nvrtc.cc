#include "xla_dev/backends/cuda/nvrtc.h"

#include <algorithm>
#include <vector>

#include <absl/cleanup/cleanup.h>

#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/status.h"

namespace xla_dev::cuda {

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

}  // namespace xla_dev::cuda
