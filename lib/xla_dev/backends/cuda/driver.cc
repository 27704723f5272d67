#include "xla_dev/backends/cuda/driver.h"

#include <algorithm>
#include <array>

#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/status.h"

#define XLA_DEV_STRING(name) #name

namespace xla_dev::cuda {
namespace {

template <typename Function>
absl::Status Resolve(const SharedLibrary& library, const char* symbol, Function*& function) {
  function = library.Find<Function>(symbol);
  if (function != nullptr) return absl::OkStatus();
  return Unavailable("libcuda.so.1 lacks {}; install a newer NVIDIA driver", symbol);
}

struct KnownError {
  int number;
  std::string_view name;
  ErrorMaker make;
  std::string_view advice;
};

constexpr std::string_view kDead = "the CUDA context is dead; only a new process can use the GPU";
constexpr std::string_view kOldDriver =
    "the driver or the GPU is older than the toolkit of this build; upgrade the driver, or build "
    "with an older toolkit";

// Kept here because the toolkit's stub library cannot even name its own error.
constexpr auto kErrors = std::to_array<KnownError>({
    {1, "INVALID_VALUE", InvalidArgument, ""},
    {2, "OUT_OF_MEMORY", ResourceExhausted, ""},
    {3, "NOT_INITIALIZED", Unavailable, ""},
    {4, "DEINITIALIZED", Unavailable, "the driver is shutting down"},
    {34, "STUB_LIBRARY", Unavailable,
     "libcuda.so.1 is the toolkit's stub, not a driver; take its stubs folder off LD_LIBRARY_PATH"},
    {36, "CALL_REQUIRES_NEWER_DRIVER", Unavailable, kOldDriver},
    {46, "DEVICE_UNAVAILABLE", Unavailable,
     "another process has the GPU to itself, or its compute mode forbids use"},
    {100, "NO_DEVICE", NotFound,
     "the driver sees no GPU; check CUDA_VISIBLE_DEVICES and the container's devices"},
    {101, "INVALID_DEVICE", InvalidArgument, ""},
    {102, "DEVICE_NOT_LICENSED", Unavailable,
     "this virtual GPU has no licence; see nvidia-smi -q and the log of nvidia-gridd"},
    {200, "INVALID_IMAGE", Unavailable, kOldDriver},
    {201, "INVALID_CONTEXT", Internal, ""},
    {209, "NO_BINARY_FOR_GPU", Unavailable, kOldDriver},
    {214, "ECC_UNCORRECTABLE", Internal, kDead},
    {218, "INVALID_PTX", Unavailable,
     "the driver cannot compile the PTX; upgrade the driver, or build with an older toolkit"},
    {220, "NVLINK_UNCORRECTABLE", Internal, kDead},
    {221, "JIT_COMPILER_NOT_FOUND", Unavailable, "the driver's PTX compiler is not installed"},
    {222, "UNSUPPORTED_PTX_VERSION", Unavailable, kOldDriver},
    {223, "JIT_COMPILATION_DISABLED", Unavailable, "unset CUDA_DISABLE_PTX_JIT"},
    {226, "CONTAINED", Internal, kDead},
    {304, "OPERATING_SYSTEM", Unavailable, "a system call failed inside the driver"},
    {400, "INVALID_HANDLE", InvalidArgument, ""},
    {500, "NOT_FOUND", NotFound, ""},
    {600, "NOT_READY", FailedPrecondition, ""},
    {700, "ILLEGAL_ADDRESS", Internal, kDead},
    {701, "LAUNCH_OUT_OF_RESOURCES", InvalidArgument, ""},
    {702, "LAUNCH_TIMEOUT", Internal, kDead},
    {710, "ASSERT", Internal, kDead},
    {714, "HARDWARE_STACK_ERROR", Internal, kDead},
    {715, "ILLEGAL_INSTRUCTION", Internal, kDead},
    {716, "MISALIGNED_ADDRESS", Internal, kDead},
    {717, "INVALID_ADDRESS_SPACE", Internal, kDead},
    {718, "INVALID_PC", Internal, kDead},
    {719, "LAUNCH_FAILED", Internal, kDead},
    {721, "TENSOR_MEMORY_LEAK", Internal, kDead},
    {800, "NOT_PERMITTED", FailedPrecondition, ""},
    {801, "NOT_SUPPORTED", Unimplemented, ""},
    {802, "SYSTEM_NOT_READY", Unavailable,
     "a service that the GPUs need is not running; on NVSwitch machines, start the fabric manager"},
    {803, "SYSTEM_DRIVER_MISMATCH", Unavailable,
     "the driver's library and its kernel module differ in version; reboot after an upgrade"},
    {804, "COMPAT_NOT_SUPPORTED_ON_DEVICE", Unavailable,
     "this GPU cannot use the forward-compatibility driver; take it off the library path"},
    {805, "MPS_CONNECTION_FAILED", Unavailable,
     "the MPS daemon does not answer; start it, or unset CUDA_MPS_PIPE_DIRECTORY"},
    {806, "MPS_RPC_FAILURE", Unavailable, "the MPS server stopped answering; read its log"},
    {807, "MPS_SERVER_NOT_READY", Unavailable,
     "the MPS server is recovering from a fault; try again"},
    {808, "MPS_MAX_CLIENTS_REACHED", Unavailable, "the MPS server has no room for another client"},
    {809, "MPS_MAX_CONNECTIONS_REACHED", Unavailable,
     "the MPS server has no connection left; lower CUDA_DEVICE_MAX_CONNECTIONS"},
    {810, "MPS_CLIENT_TERMINATED", Internal, kDead},
    {911, "EXTERNAL_DEVICE", Internal, kDead},
    {999, "UNKNOWN", Internal, kDead},
});

const KnownError* Find(CUresult result) {
  const auto* const found =
      std::ranges::find(kErrors, static_cast<int>(result), &KnownError::number);
  return found == kErrors.end() ? nullptr : found;
}

Cause CauseOfError(const KnownError& error) {
  if (error.advice == kDead) return Cause::kDeadContext;
  if (error.number == CUDA_ERROR_DEVICE_UNAVAILABLE) return Cause::kDeviceInUse;
  // The driver, its settings or a service that it needs, and not the card.
  return error.make.code == Unavailable.code && !error.advice.empty() ? Cause::kInstallation
                                                                      : Cause::kUnknown;
}

}  // namespace

absl::StatusOr<Driver> Driver::Load() {
  const absl::StatusOr<SharedLibrary> library = SharedLibrary::OpenFromDriver("libcuda.so.1");
  if (absl::IsNotFound(library.status())) {
    return Unavailable("{}; install the NVIDIA driver, or start the container with GPU access",
                       Message(library.status()));
  }
  XLA_DEV_RETURN_IF_ERROR(library.status());

  Driver driver;
  // Initialised first: why that fails says more than a symbol that is missing.
  XLA_DEV_RETURN_IF_ERROR(Resolve(*library, "cuInit", driver.cuInit));
  XLA_DEV_RETURN_IF_ERROR(ToStatus(driver.cuInit(0), "cuInit"));

  absl::Status status;
#define XLA_DEV_RESOLVE(name) status.Update(Resolve(*library, XLA_DEV_STRING(name), driver.name));
  XLA_DEV_CUDA_FUNCTIONS(XLA_DEV_RESOLVE)
#undef XLA_DEV_RESOLVE
  XLA_DEV_RETURN_IF_ERROR(status);
  if (!Resolve(*library, "cuEventElapsedTime_v2", driver.event_elapsed_time).ok()) {
    XLA_DEV_RETURN_IF_ERROR(Resolve(*library, "cuEventElapsedTime", driver.event_elapsed_time));
  }
  XLA_DEV_RETURN_IF_ERROR(
      ToStatus(driver.cuDriverGetVersion(&driver.version), "cuDriverGetVersion"));
  return driver;
}

absl::Status ToStatus(CUresult result, std::string_view call) {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const KnownError* const error = Find(result);
  if (error == nullptr) {
    return Internal("{} failed with CUDA error {}", call, static_cast<int>(result));
  }
  return WithCause(error->make("{} failed with CUDA_ERROR_{} ({}){}{}", call, error->name,
                               error->number, error->advice.empty() ? "" : ": ", error->advice),
                   CauseOfError(*error));
}

bool IsSticky(CUresult result) {
  const KnownError* const error = Find(result);
  return error != nullptr && error->advice == kDead;
}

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
