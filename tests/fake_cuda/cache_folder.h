#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace fake_cuda {

// Where compiled kernels are kept: in FAKE_CUDA_KERNELS, beside this library, or else among the
// temporary files.
inline std::filesystem::path CacheFolder() {
  namespace fs = std::filesystem;
  if (const char* const shared = std::getenv("FAKE_CUDA_KERNELS")) {
    fs::create_directories(shared);
    return shared;
  }
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(CacheFolder), &self);
  fs::path home = fs::absolute(self.dli_fname).parent_path();
  fs::path folder = access(home.c_str(), W_OK) == 0
                        ? home / "kernels"
                        : fs::temp_directory_path() / ("fake-cuda-" + std::to_string(getuid()));
  fs::create_directories(folder);
  return folder;
}

}  // namespace fake_cuda
