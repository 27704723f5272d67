#include "xla_dev/backends/cuda/driver.h"

#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/status.h"

#define XLA_DEV_STRING(name) #name

namespace xla_dev::cuda {
namespace {

template <typename Function>
absl::Status Resolve(const SharedLibrary& library, const char* symbol, Function*& function) {
  function = library.Find<Function>(symbol);
  if (function != nullptr) return absl::OkStatus();
  return Unavailable("libcuda.so.1 lacks {}; install a newer NVIDIA driver", symbol);
}

}  // namespace

absl::StatusOr<Driver> Driver::Load() {
  const absl::StatusOr<SharedLibrary> library = SharedLibrary::OpenFromDriver("libcuda.so.1");
  if (absl::IsNotFound(library.status())) {
    return Unavailable("{}; install the NVIDIA driver, or start the container with GPU access",
                       Message(library.status()));
  }
  XLA_DEV_RETURN_IF_ERROR(library.status());

  Driver driver;
  // Initialised first: why that fails says more than a symbol that is missing.
  XLA_DEV_RETURN_IF_ERROR(Resolve(*library, "cuInit", driver.cuInit));
  XLA_DEV_RETURN_IF_ERROR(ToStatus(driver.cuInit(0), "cuInit"));

  absl::Status status;
#define XLA_DEV_RESOLVE(name) status.Update(Resolve(*library, XLA_DEV_STRING(name), driver.name));
  XLA_DEV_CUDA_FUNCTIONS(XLA_DEV_RESOLVE)
#undef XLA_DEV_RESOLVE
  XLA_DEV_RETURN_IF_ERROR(status);
  if (!Resolve(*library, "cuEventElapsedTime_v2", driver.event_elapsed_time).ok()) {
    XLA_DEV_RETURN_IF_ERROR(Resolve(*library, "cuEventElapsedTime", driver.event_elapsed_time));
  }
  XLA_DEV_RETURN_IF_ERROR(
      ToStatus(driver.cuDriverGetVersion(&driver.version), "cuDriverGetVersion"));
  return driver;
}

}  // namespace xla_dev::cuda
