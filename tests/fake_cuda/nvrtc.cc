// The real NVRTC compiles every program, which proves the source. But the image that this gives
// back holds the source itself, for the fake driver to build for the CPU.

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include <nvrtc.h>

#include "tests/fake_cuda/cache_folder.h"
#include "tests/fake_cuda/images.h"
#include "tests/fake_cuda/settings.h"

using namespace fake_cuda;

struct _nvrtcProgram {
  nvrtcProgram real = nullptr;
  std::string source;
  std::string architecture;  // Once it has compiled.

  std::string Image() const { return std::string(kGeneratedImage) + architecture + "\n" + source; }
};

namespace {

void* Real(const char* name) {
  static void* const library = dlopen(FAKE_CUDA_REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) Breach("the fake NVRTC needs the real one, " FAKE_CUDA_REAL_NVRTC);
  return dlsym(library, name);
}

#define REAL(function) reinterpret_cast<decltype(&(function))>(Real(#function))

std::vector<int> Architectures() {
  int count = 0;
  REAL(nvrtcGetNumSupportedArchs)(&count);
  std::vector<int> all(count);
  REAL(nvrtcGetSupportedArchs)(all.data());
  if (Settings::FromEnvironment().Has("old_nvrtc", 0)) {
    std::erase_if(all, [](int one) { return one >= kCapability; });
  }
  return all;
}

nvrtcResult GiveImage(nvrtcProgram program, char* image) {
  if (program->architecture.empty()) return NVRTC_ERROR_INVALID_PROGRAM;
  std::memcpy(image, program->Image().c_str(), program->Image().size() + 1);
  return NVRTC_SUCCESS;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) {
  if (Settings::FromEnvironment().Has("no_nvrtc", 0)) return NVRTC_ERROR_INTERNAL_ERROR;
  return REAL(nvrtcVersion)(major, minor);
}

const char* nvrtcGetErrorString(nvrtcResult result) { return REAL(nvrtcGetErrorString)(result); }

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = static_cast<int>(Architectures().size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  std::ranges::copy(Architectures(), architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int headers, const char* const* /*contents*/,
                               const char* const* /*names*/) {
  if (headers != 0) Breach("programs with headers are not faked");
  if (Settings::FromEnvironment().Has("keep_source", 0)) std::ofstream("generated.cu") << source;
  *program = new _nvrtcProgram{.source = source};
  return REAL(nvrtcCreateProgram)(&(*program)->real, source, name, 0, nullptr, nullptr);
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  const nvrtcResult result = REAL(nvrtcDestroyProgram)(&(*program)->real);
  delete *program;
  *program = nullptr;
  return result;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  // The real compiler is slow, so a file remembers what it has accepted.
  std::string request = FAKE_CUDA_REAL_NVRTC + program->source;
  for (const char* option : std::span(options, count)) request += option;
  const auto accepted = CacheFolder() / (std::to_string(std::hash<std::string>()(request)) + ".ok");
  const nvrtcResult result = std::filesystem::exists(accepted)
                                 ? NVRTC_SUCCESS
                                 : REAL(nvrtcCompileProgram)(program->real, count, options);
  if (result == NVRTC_SUCCESS) std::ofstream(accepted).close();
  for (const std::string_view option : std::span(options, count)) {
    if (result == NVRTC_SUCCESS && option.starts_with("--gpu-architecture=")) {
      program->architecture = option.substr(option.find('=') + 1);
    }
  }
  return result;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return REAL(nvrtcGetProgramLogSize)(program->real, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return REAL(nvrtcGetProgramLog)(program->real, log);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  *size = program->Image().size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  *size = program->architecture.starts_with("sm_") ? program->Image().size() + 1 : 0;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) { return GiveImage(program, ptx); }

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return program->architecture.starts_with("sm_") ? GiveImage(program, cubin) : NVRTC_SUCCESS;
}
