// Modules and launches.

#include <cstring>

#include "tests/fake_cuda/cpu_kernels.h"
#include "tests/fake_cuda/driver.h"

using namespace fake_cuda;

struct CUmod_st {
  CUcontext context;
};

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  constexpr uint32_t kFatBinaryMagic = 0xba55ed50;
  if (std::memcmp(image, &kFatBinaryMagic, sizeof kFatBinaryMagic) != 0) {
    return CUDA_ERROR_INVALID_IMAGE;
  }
  call.context().handles += 1;
  *module = new CUmod_st{&call.context()};
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  const Call call(Call::kContext);
  if (!call) return call.refusal();
  if (module->context != &call.context()) Breach("a module was unloaded from another context");
  call.context().handles -= 1;
  delete module;
  return call.sticky_error();
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  *function = FindKernel(name);
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  if (grid_y * grid_z * block_y * block_z != 1 || shared_bytes != 0) {
    Breach("only one-dimensional launches without shared memory are faked");
  }
  if (grid_x == 0 || grid_x > INT32_MAX || block_x == 0 || block_x > kMaxThreadsPerBlock ||
      extra != nullptr) {
    return CUDA_ERROR_INVALID_VALUE;
  }

  Operation launch{.nanoseconds = 2000};
  // A fault is found when the kernel runs, so the launch itself succeeds.
  CUresult fault = call.Has("sticky") ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
  std::vector<uint64_t> arguments(function->is_pointer.size());
  std::vector<const Allocation*> touched;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::memcpy(&arguments[i], parameters[i], sizeof(uint64_t));
    if (!function->is_pointer[i]) continue;
    const Place place = call->device_memory.Find(arguments[i], 0);
    if (!place.allocation || place.allocation->device() != call.context().device) {
      fault = CUDA_ERROR_ILLEGAL_ADDRESS;
      continue;
    }
    arguments[i] = reinterpret_cast<uint64_t>(place.data);
    launch.nanoseconds += static_cast<double>(place.allocation->size()) / kMemoryBytesPerNanosecond;
    launch.uses.push_back(place.allocation);
    touched.push_back(place.allocation.get());
  }
  launch.work = [=] {
    if (fault != CUDA_SUCCESS) return fault;
    const CUresult result = function->run(grid_x, block_x, arguments);
    for (const Allocation* allocation : touched) allocation->CheckGuards();
    return result;
  };
  call.Enqueue(stream, std::move(launch));
  return CUDA_SUCCESS;
}
