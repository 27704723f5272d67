#pragma once

#include <memory>
#include <string_view>

#include <absl/status/statusor.h>

#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/base/first_error.h"

// Calls a driver function with `context` current on this thread, and gives its status.
#define CUDA_CALL(context, function, ...) \
  (context).Call(#function, (context).driver().function, __VA_ARGS__)

namespace xla_dev::cuda {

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
