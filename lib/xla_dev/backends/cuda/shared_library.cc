#include "xla_dev/backends/cuda/shared_library.h"

#include <dlfcn.h>

#include "xla_dev/base/status.h"

namespace xla_dev::cuda {

absl::StatusOr<SharedLibrary> SharedLibrary::Open(const char* name) {
  if (void* const handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return SharedLibrary(handle);
  const std::string cause = dlerror();
  // The loader's message begins with whichever file it could not open.
  if (cause.starts_with(fmt::format("{}: cannot open shared object file: No such", name))) {
    return NotFound("{} is not on the library path", name);
  }
  return Unavailable("{} cannot be loaded: {}", name, cause);
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenFromToolkit(const char* stem, int driver_version) {
  constexpr int kOldest = 12;
  const int newest = driver_version / 1000;
  for (const char* folder : {"", "/usr/local/cuda/lib64/"}) {
    for (int major = newest; major >= kOldest; --major) {
      absl::StatusOr<SharedLibrary> library =
          Open(fmt::format("{}{}.{}", folder, stem, major).c_str());
      if (!absl::IsNotFound(library.status())) return library;
    }
  }
  return NotFound("{}.{} is not on the library path", stem, newest);
}

void* SharedLibrary::Address(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace xla_dev::cuda
