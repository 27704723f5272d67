#pragma once

namespace xla_dev::cuda {

// kernels.cu as a fat binary, for cuModuleLoadData.
const void* KernelImage();

}  // namespace xla_dev::cuda
