#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>
#include <vector>

#include "tests/fake_cuda/cache_folder.h"
#include "tests/fake_cuda/images.h"
#include "tests/fake_cuda/settings.h"

asm(".pushsection .rodata\n"
    "kFakeCudaKernelHeader: .incbin \"" FAKE_CUDA_SOURCES
    "/cpu_kernel.h\"\n"
    ".byte 0\n"
    "kFakeCudaShim: .incbin \"" FAKE_CUDA_SOURCES
    "/cpu_shim.h\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char kFakeCudaKernelHeader[];
extern "C" [[gnu::visibility("hidden")]] const char kFakeCudaShim[];

namespace fake_cuda {
namespace {

namespace fs = std::filesystem;

// The source between the shim and a table of its kernels.
std::string ForTheCpu(std::string_view source) {
  std::string shim = kFakeCudaShim;
  const size_t own_header = shim.find("#include \"");
  shim.replace(own_header, shim.find('\n', own_header) - own_header, kFakeCudaKernelHeader);

  std::string kernels(source);
  std::string table;
  constexpr std::string_view kLinkage = "extern \"C\" ";
  constexpr std::string_view kStart = "__global__ void __launch_bounds__(kThreads) ";
  for (size_t at = kernels.find(kStart); at != std::string::npos; at = kernels.find(kStart, at)) {
    // GCC gives all the parts of a coroutine with C linkage one name.
    const size_t linkage = at - kLinkage.size();
    if (kernels.substr(linkage, kLinkage.size()) != kLinkage) Breach("a kernel's name is mangled");
    kernels.replace(linkage, kLinkage.size(), kLinkage.size(), ' ');
    at += kStart.size();
    table += "FAKE_CUDA_KERNEL(" + kernels.substr(at, kernels.find('(', at) - at) + "), ";
  }
  return "#include <math.h>\n#define __CUDACC_RTC__\n" + shim + kernels +
         "\nextern \"C\" [[gnu::visibility(\"default\")]] const fake_cuda::CpuKernel* "
         "Kernels(size_t& count) {\n"
         "  static const fake_cuda::CpuKernel all[] = {" +
         table +
         "};\n"
         "  count = sizeof all / sizeof all[0];\n  return all;\n}\n";
}

void Build(const std::string& program, const fs::path& library) {
  const std::string stem = library.string() + "." + std::to_string(getpid());
  std::ofstream(stem + ".cc") << program;
  std::vector<std::string> words = {FAKE_CUDA_CXX,
                                    "-std=c++20",
                                    "-O1",
                                    "-w",
                                    "-ffp-contract=off",
                                    "-fno-exceptions",
                                    "-fvisibility=hidden",
                                    "-shared",
                                    "-fPIC",
                                    "-o",
                                    stem,
                                    stem + ".cc"};
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t compiler = 0;
  int status = 1;
  if (posix_spawn(&compiler, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0) {
    while (waitpid(compiler, &status, 0) < 0 && errno == EINTR) continue;
  }
  if (status != 0) Breach("cannot build " + stem + ".cc for the CPU");
  fs::rename(stem, library);
  fs::remove(stem + ".cc");
}

}  // namespace

std::span<const CpuKernel> GeneratedKernels(std::string_view source) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const std::string program = ForTheCpu(source);
  const fs::path library =
      CacheFolder() / (std::to_string(std::hash<std::string>()(program)) + ".so");
  if (!fs::exists(library)) Build(program, library);
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) Breach(dlerror());
  size_t count = 0;
  const CpuKernel* const kernels =
      reinterpret_cast<const CpuKernel* (*)(size_t&)>(dlsym(handle, "Kernels"))(count);
  return {kernels, count};
}

}  // namespace fake_cuda
