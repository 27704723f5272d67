#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/base/clock.h"

// A function of a loaded library, with the type that NVIDIA's header gives it, or null.
#define XLA_DEV_FIND(library, function) (library).Find<decltype(function)>(#function)

namespace xla_dev::cuda {

// The folders in which pip has put NVIDIA's libraries for the `python3` on the PATH, each with a
// final slash. None if there is no such program, or if it has not answered after `limit`.
std::vector<std::string> AskPythonForLibraryFolders(Nanos limit);

// A library loaded at run time. It stays loaded, because drivers leave threads running.
class SharedLibrary {
 public:
  // NotFound if there is no such library; Unavailable if it is there and cannot be loaded.
  static absl::StatusOr<SharedLibrary> Open(const char* name);

  // From the library path, or else from where Google Kubernetes Engine mounts the driver.
  static absl::StatusOr<SharedLibrary> OpenFromDriver(const char* name);

  // `stem`.N, for the newest N that the driver supports, from the library path, the active Python
  // environment or the toolkit's usual folder. Failing those, it asks `python3` for its packages.
  static absl::StatusOr<SharedLibrary> OpenFromToolkit(const char* stem, int driver_version);

  // The same for one exact name.
  static absl::StatusOr<SharedLibrary> OpenFromToolkit(const char* name);

  // A library in the same folder. Once it is open, others find it by its name alone.
  absl::StatusOr<SharedLibrary> OpenSibling(const std::string& name) const;

  // Null if the library lacks it.
  template <typename Function>
  Function* Find(const char* symbol) const {
    return reinterpret_cast<Function*>(Address(symbol));
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  void* Address(const char* symbol) const;

  void* handle_;
};

}  // namespace xla_dev::cuda
