#pragma once

namespace xla_dev::cuda {

// kernels.cu as a fat binary, for cuModuleLoadData.
const void* KernelImage();

// The source that generated kernels follow.
const char* GeneratedPrelude();

}  // namespace xla_dev::cuda
