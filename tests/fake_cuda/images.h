#pragma once

#include <span>
#include <string_view>

#include "tests/fake_cuda/cpu_kernel.h"

// What the driver can load, as kernels built for the CPU.
namespace fake_cuda {

// The fake NVRTC's image is this, the architecture, a new line, and then the source.
inline constexpr std::string_view kGeneratedImage = "fake image for ";

// Those of the product's fat binary.
std::span<const CpuKernel> FixedKernels();

// Builds the source with the C++ compiler, or finds what an earlier call or process built.
std::span<const CpuKernel> GeneratedKernels(std::string_view source);

}  // namespace fake_cuda
