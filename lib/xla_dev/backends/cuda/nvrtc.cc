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
  Functions& functions = nvrtc.functions_;
  int major = 0;
  int minor = 0;
  int count = 0;
  const bool usable = library->Bind("nvrtcVersion", functions.version) &&
                      library->Bind("nvrtcGetNumSupportedArchs", functions.count_architectures) &&
                      library->Bind("nvrtcGetSupportedArchs", functions.list_architectures) &&
                      library->Bind("nvrtcCreateProgram", functions.create) &&
                      library->Bind("nvrtcDestroyProgram", functions.destroy) &&
                      library->Bind("nvrtcCompileProgram", functions.compile) &&
                      library->Bind("nvrtcGetErrorString", functions.describe_error) &&
                      library->Bind("nvrtcGetProgramLogSize", nvrtc.log_.size) &&
                      library->Bind("nvrtcGetProgramLog", nvrtc.log_.copy) &&
                      functions.version(&major, &minor) == 0 &&
                      functions.count_architectures(&count) == 0;
  std::vector<int> known(count);
  if (!usable || functions.list_architectures(known.data()) != 0) {
    return Unimplemented("compiling for CUDA needs NVRTC, and the one installed does not work");
  }
  std::erase_if(known, [&](int architecture) { return architecture > capability; });
  if (known.empty()) {
    return Unimplemented("NVRTC {}.{} cannot compile for sm_{}; install an older one", major, minor,
                         capability);
  }

  // A GPU that is newer than NVRTC gets PTX, which its driver compiles.
  const int nearest = std::ranges::max(known);
  const bool exact = nearest == capability;
  if (!library->Bind(exact ? "nvrtcGetCUBINSize" : "nvrtcGetPTXSize", nvrtc.image_.size) ||
      !library->Bind(exact ? "nvrtcGetCUBIN" : "nvrtcGetPTX", nvrtc.image_.copy)) {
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

  Program program = nullptr;
  int result = functions_.create(&program, source.c_str(), "generated.cu", 0, nullptr, nullptr);
  if (result != 0) return Internal("nvrtcCreateProgram: {}", functions_.describe_error(result));
  const absl::Cleanup destroy = [&] { functions_.destroy(&program); };
  result = functions_.compile(program, static_cast<int>(options.size()), options.data());
  std::string image = result == 0 ? image_.Of(program) : "";
  if (!image.empty()) return image;

  constexpr int kOutOfMemory = 1;
  constexpr int kBuiltinsMissing = 7;
  constexpr size_t kLongestLog = 2000;
  const ErrorMaker& error = result == kOutOfMemory       ? ResourceExhausted
                            : result == kBuiltinsMissing ? Unimplemented
                                                         : Internal;
  return error("{}: {}", functions_.describe_error(result),
               log_.Of(program).substr(0, kLongestLog).c_str());
}

std::string Nvrtc::Output::Of(Program program) const {
  size_t bytes = 0;
  if (size(program, &bytes) != 0) return "";
  std::string text(bytes, '\0');
  return copy(program, text.data()) == 0 ? text : "";
}

}  // namespace xla_dev::cuda
