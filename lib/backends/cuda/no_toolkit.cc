#include "backends/cuda/cuda_platform.h"
#include "base/status.h"

namespace xla_dev {

absl::StatusOr<std::unique_ptr<Platform>> CreateCudaPlatform() {
  return Unavailable(
      "this build has no CUDA back end; build again with the CUDA Toolkit's nvcc on the PATH");
}

}  // namespace xla_dev
