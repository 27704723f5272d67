#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "xla_dev/compiler/schedule.h"

namespace xla_dev::cuda {

// CUDA C++ for a schedule's steps. It is made of fixed words and numbers alone.

inline constexpr uint32_t kThreadsPerBlock = 256;

struct KernelSource {
  std::string definition;  // From the parameters on, which are the step's buffers.
  int64_t blocks;
};

KernelSource WriteKernel(const compiler::Step& step);

std::string KernelName(size_t number);

// A whole program, with a kernel of that name for each definition.
std::string WriteProgram(std::span<const std::string> definitions);

// kernels.cu as a fat binary, for cuModuleLoadData.
const void* KernelImage();

// The source that generated kernels follow.
const char* GeneratedPrelude();

}  // namespace xla_dev::cuda
