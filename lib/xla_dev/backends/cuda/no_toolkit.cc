#include "xla_dev/backends/cuda/cuda_platform.h"
#include "xla_dev/base/status.h"

namespace xla_dev {

bool HasCudaBackEnd() { return false; }

absl::StatusOr<std::unique_ptr<Platform>> CreateCudaPlatform() {
  return Unavailable(
      "this build has no CUDA back end; put the CUDA Toolkit's nvcc on the PATH, delete the build "
      "folder and build again");
}

absl::StatusOr<std::unique_ptr<Platform>> CreateNvmlPlatform() { return CreateCudaPlatform(); }

}  // namespace xla_dev
