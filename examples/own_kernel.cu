// The kernel of own_kernel.cc, with a launcher that takes any CUDA stream.

#include <cstdint>

__global__ void Square(const uint32_t* input, uint32_t* output, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) output[i] = input[i] * input[i];
}

// Null, or why the launch failed.
const char* LaunchSquare(void* stream, const uint32_t* input, uint32_t* output, int64_t count) {
  constexpr int kThreads = 256;
  const auto blocks = static_cast<unsigned>((count + kThreads - 1) / kThreads);
  Square<<<blocks, kThreads, 0, static_cast<cudaStream_t>(stream)>>>(input, output, count);
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
