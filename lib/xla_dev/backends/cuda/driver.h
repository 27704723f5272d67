#pragma once

#include <memory>
#include <string_view>

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <cuda.h>

#include "xla_dev/base/mutex.h"

// Calls a driver function with `context` current on this thread, and gives its status.
#define CUDA_CALL(context, function, ...) \
  (context).Call(#function, (context).driver().function, __VA_ARGS__)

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

// The status of `result`, which is also kept in `sticky` if it kills a context.
absl::Status NoteResult(CUresult result, std::string_view call, FirstError& sticky);

// A reference to a device's primary context, which other libraries in the process may share.
// Thread-safe.
class Context {
 public:
  static absl::StatusOr<std::unique_ptr<Context>> Retain(const Driver& driver, int ordinal);

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Driver& driver() const { return driver_; }
  CUdevice device() const { return device_; }

  CUcontext handle() const { return context_; }

  // The sticky error that killed the context, once a call has met it.
  absl::Status status() const { return sticky_->status(); }
  // For a driver callback, which may come after a dead context has been destroyed.
  const std::shared_ptr<FirstError>& sticky_error() const { return sticky_; }

  // The current context belongs to the thread, and anyone may have changed it.
  CUresult Bind() const { return driver_.cuCtxSetCurrent(context_); }

  absl::Status Check(CUresult result, std::string_view call) {
    return result == CUDA_SUCCESS ? absl::OkStatus() : NoteResult(result, call, *sticky_);
  }

  template <typename Function, typename... Args>
  absl::Status Call(std::string_view name, Function function, Args... args) {
    const CUresult bound = Bind();
    return Check(bound == CUDA_SUCCESS ? function(args...) : bound, name);
  }

 private:
  Context(const Driver& driver, CUdevice device, CUcontext context)
      : driver_(driver), device_(device), context_(context) {}

  const Driver driver_;
  const CUdevice device_;
  CUcontext context_;
  const std::shared_ptr<FirstError> sticky_ = std::make_shared<FirstError>();
};

// What every CUDA executor is, beside a StreamExecutor.
class HasContext {
 public:
  virtual Context& context() const = 0;

 protected:
  ~HasContext() = default;
};

}  // namespace xla_dev::cuda
