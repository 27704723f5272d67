#include "xla_dev/backends/cuda/context.h"

#include "xla_dev/backends/cuda/driver.h"
#include "xla_dev/base/status.h"

namespace xla_dev::cuda {

absl::StatusOr<std::unique_ptr<Context>> Context::Retain(const Driver& driver, int ordinal) {
  CUdevice device = 0;
  XLA_DEV_RETURN_IF_ERROR(ToStatus(driver.cuDeviceGet(&device, ordinal), "cuDeviceGet"));
  CUcontext context = nullptr;
  XLA_DEV_RETURN_IF_ERROR(
      ToStatus(driver.cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain"));
  return std::unique_ptr<Context>(new Context(driver, device, context));
}

Context::~Context() { driver_.cuDevicePrimaryCtxRelease(device_); }

absl::Status NoteResult(CUresult result, std::string_view call, FirstError& sticky) {
  absl::Status error = ToStatus(result, call);
  if (IsSticky(result)) sticky.Update(error);
  return error;
}

}  // namespace xla_dev::cuda
