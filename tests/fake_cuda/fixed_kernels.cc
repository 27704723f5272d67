#include <array>

#include "tests/fake_cuda/cpu_shim.h"
#include "tests/fake_cuda/images.h"
#include "tests/fake_cuda/wmma_shim.h"

// Only after the shim.
#include "xla_dev/backends/cuda/kernels.cu"

namespace fake_cuda {

std::span<const CpuKernel> FixedKernels() {
  static const std::array kernels = {
      FAKE_CUDA_KERNEL(Fill),         FAKE_CUDA_KERNEL(Step),
      FAKE_CUDA_KERNEL(Mix),          FAKE_CUDA_KERNEL(WritePattern),
      FAKE_CUDA_KERNEL(CheckPattern), FAKE_CUDA_KERNEL(MatrixProduct),
      FAKE_CUDA_KERNEL(CopySpans),    FAKE_CUDA_KERNEL(TensorProduct),
      FAKE_CUDA_KERNEL(Trap)};
  return kernels;
}

}  // namespace fake_cuda
