#pragma once

#include <string_view>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <cuda.h>

namespace xla_dev::cuda {

// Where cuda.h maps a name to a later version (cuMemAlloc to cuMemAlloc_v2), the member, its type,
// its callers and the symbol that is looked up all follow the same macro.
#define XLA_DEV_CUDA_FUNCTIONS(X) \
  X(cuInit)                       \
  X(cuDriverGetVersion)           \
  X(cuDeviceGet)                  \
  X(cuDeviceCanAccessPeer)        \
  X(cuDeviceGetAttribute)         \
  X(cuDeviceGetCount)             \
  X(cuDeviceGetName)              \
  X(cuDeviceGetPCIBusId)          \
  X(cuDeviceGetUuid_v2)           \
  X(cuDevicePrimaryCtxRetain)     \
  X(cuDevicePrimaryCtxRelease)    \
  X(cuCtxEnablePeerAccess)        \
  X(cuCtxSetCurrent)              \
  X(cuMemGetInfo)                 \
  X(cuMemAlloc)                   \
  X(cuMemFree)                    \
  X(cuMemHostAlloc)               \
  X(cuMemFreeHost)                \
  X(cuMemcpyHtoDAsync)            \
  X(cuMemcpyDtoHAsync)            \
  X(cuMemcpyDtoDAsync)            \
  X(cuMemcpyPeerAsync)            \
  X(cuStreamCreate)               \
  X(cuStreamDestroy)              \
  X(cuStreamAddCallback)          \
  X(cuStreamSynchronize)          \
  X(cuStreamWaitEvent)            \
  X(cuEventCreate)                \
  X(cuEventDestroy)               \
  X(cuEventQuery)                 \
  X(cuEventRecord)                \
  X(cuEventSynchronize)           \
  X(cuModuleLoadData)             \
  X(cuModuleUnload)               \
  X(cuModuleGetFunction)          \
  X(cuLaunchKernel)

// The entry points of libcuda.so.1.
struct Driver {
  // Loads the library and initialises it.
  static absl::StatusOr<Driver> Load();

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define XLA_DEV_MEMBER(name) decltype(&::name) name = nullptr;
  XLA_DEV_CUDA_FUNCTIONS(XLA_DEV_MEMBER)
#undef XLA_DEV_MEMBER

  // cuEventElapsedTime_v2, or before CUDA 12.8 its predecessor.
  CUresult (*event_elapsed_time)(float*, CUevent, CUevent) = nullptr;

  int version = 0;  // 13000 is CUDA 13.0.
};

// Names the call, the error and, where known, its remedy.
absl::Status ToStatus(CUresult result, std::string_view call);

// Whether the error repeats on all further work, until the process ends.
bool IsSticky(CUresult result);

}  // namespace xla_dev::cuda
