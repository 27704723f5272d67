#include "xla_dev/backends/cuda/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "xla_dev/backends/cuda/python_libraries.h"
#include "xla_dev/base/status.h"

namespace xla_dev::cuda {
namespace {

// The library path; where pip puts NVIDIA's libraries in the active Python environment, as it does
// for JAX; and the toolkit's usual place.
std::vector<std::string> ToolkitFolders() {
  namespace fs = std::filesystem;
  std::vector<std::string> folders = {""};
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* const prefix = std::getenv(variable);
    if (prefix == nullptr || *prefix == '\0') continue;
    std::error_code error;
    for (const auto& python : fs::directory_iterator(fs::path(prefix) / "lib", error)) {
      for (const auto& package :
           fs::directory_iterator(python.path() / "site-packages/nvidia", error)) {
        folders.push_back(package.path() / "lib/");
      }
    }
  }
  folders.emplace_back("/usr/local/cuda/lib64/");
  return folders;
}

absl::StatusOr<SharedLibrary> OpenFirst(const std::vector<std::string>& folders,
                                        const std::vector<std::string>& names) {
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      absl::StatusOr<SharedLibrary> library = SharedLibrary::Open((folder + name).c_str());
      if (!absl::IsNotFound(library.status())) return library;
    }
  }
  return NotFound("{} is not on the library path", names.front());
}

// Starting Python is slow, so it is the last resort and happens at most once in a process.
absl::StatusOr<SharedLibrary> OpenAnyFromToolkit(const std::vector<std::string>& names) {
  absl::StatusOr<SharedLibrary> library = OpenFirst(ToolkitFolders(), names);
  if (!absl::IsNotFound(library.status())) return library;
  static const std::vector<std::string> python_folders = AskPythonForLibraryFolders(10 * kSecond);
  return OpenFirst(python_folders, names);
}

}  // namespace

absl::StatusOr<SharedLibrary> SharedLibrary::Open(const char* name) {
  if (void* const handle = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return SharedLibrary(handle);
  const std::string cause = dlerror();
  // The loader's message begins with whichever file it could not open.
  if (cause.starts_with(fmt::format("{}: cannot open shared object file: No such", name))) {
    return NotFound("{} is not on the library path", name);
  }
  return Unavailable("{} cannot be loaded: {}", name, cause);
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenFromDriver(const char* name) {
  absl::StatusOr<SharedLibrary> library = Open(name);
  if (!absl::IsNotFound(library.status())) return library;
  absl::StatusOr<SharedLibrary> mounted =
      Open(fmt::format("/usr/local/nvidia/lib64/{}", name).c_str());
  return absl::IsNotFound(mounted.status()) ? library : mounted;
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenSibling(const std::string& name) const {
  const link_map* loaded = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, &loaded) != 0) return Unavailable("{}", dlerror());
  return Open(std::filesystem::path(loaded->l_name).replace_filename(name).c_str());
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenFromToolkit(const char* stem, int driver_version) {
  constexpr int kOldest = 12;
  const int newest = driver_version / 1000;
  std::vector<std::string> names;
  for (int major = newest; major >= kOldest; --major)
    names.push_back(fmt::format("{}.{}", stem, major));
  if (names.empty()) return NotFound("{}.{} is not on the library path", stem, newest);
  return OpenAnyFromToolkit(names);
}

absl::StatusOr<SharedLibrary> SharedLibrary::OpenFromToolkit(const char* name) {
  return OpenAnyFromToolkit({name});
}

void* SharedLibrary::Address(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace xla_dev::cuda
