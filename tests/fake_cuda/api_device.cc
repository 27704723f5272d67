// Initialisation, devices and contexts.

#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "tests/fake_cuda/driver.h"

using namespace fake_cuda;

namespace {

template <typename Answer>
CUresult AboutDevice(CUdevice device, const Answer& answer,
                     const char* name = __builtin_FUNCTION()) {
  const Call call(Call::kInitialisation, name);
  if (!call) return call.refusal();
  if (device < 0 || device >= call->settings.devices) return CUDA_ERROR_INVALID_DEVICE;
  return answer(call);
}

std::optional<int> Attribute(CUdevice_attribute attribute, bool mps) {
  constexpr int kMpsEnabled = 133;
  switch (static_cast<int>(attribute)) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return kCapability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return kCapability % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return 2;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return kMaxThreadsPerBlock;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
      return 1;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
      return kCacheBytes;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
      return kMemoryKilohertz;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
      return 2048;
    case kMpsEnabled:
      return mps ? 1 : 0;
    default:
      return std::nullopt;
  }
}

}  // namespace

CUresult cuInit(unsigned flags) {
  Driver& driver = Driver::Get();
  const Lock lock(driver.mutex);
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (driver.settings.init_result != 0) return static_cast<CUresult>(driver.settings.init_result);
  if (driver.settings.devices == 0) return CUDA_ERROR_NO_DEVICE;
  if (!driver.engine) {
    driver.initialised_in = getpid();
    if (driver.settings.Has("log_processes", 0))
      std::ofstream("processes.log", std::ios::app) << getpid() << "\n";
    driver.engine.emplace(driver.mutex, driver.settings.devices);
    for (int device = 0; device < driver.settings.devices; ++device) {
      driver.contexts.push_back({device});
    }
  }
  return driver.initialised_in == getpid() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDriverGetVersion(int* version) {
  *version = Driver::Get().settings.cuda_version.value_or(CUDA_VERSION);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  const Call call(Call::kInitialisation);
  if (call) *count = call->settings.devices;
  return call.refusal();
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return AboutDevice(ordinal, [&](const Call&) {
    *device = ordinal;
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return AboutDevice(device, [&](const Call& call) {
    std::snprintf(name, length, "%s", call->settings.CardOf(device).name.c_str());
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetPCIBusId(char* address, int length, CUdevice device) {
  return AboutDevice(device, [&](const Call& call) {
    std::snprintf(address, length, "%s", PciAddressOf(call->settings.CardOf(device)).c_str());
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return AboutDevice(device, [&](const Call& call) {
    std::string digits = call->settings.CardOf(device).uuid.substr(sizeof "GPU");
    std::erase(digits, '-');
    for (size_t i = 0; i < sizeof uuid->bytes; ++i)
      uuid->bytes[i] = static_cast<char>(std::strtol(digits.substr(2 * i, 2).c_str(), nullptr, 16));
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return AboutDevice(device, [&](const Call& call) {
    const std::optional<int> known = Attribute(attribute, call->settings.Has("mps", device));
    if (known) *value = *known;
    return known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return AboutDevice(device, [&](const Call& call) {
    if (call->settings.Has("unusable", device)) return CUDA_ERROR_DEVICE_UNAVAILABLE;
    *context = &call->contexts[device];
    (*context)->references += 1;
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return AboutDevice(device, [&](const Call& call) {
    CUctx_st& context = call->contexts[device];
    if (context.references == 0) Breach("a context was released more often than retained");
    if (--context.references > 0 || call->engine->error(device) != CUDA_SUCCESS) {
      return CUDA_SUCCESS;
    }
    if (context.handles > 0 ||
        call->device_memory.BytesOf(device) + call->pinned_memory.BytesOf(device) > 0) {
      Breach("a context was released with streams, events, modules or memory left in it");
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceCanAccessPeer(int* possible, CUdevice device, CUdevice peer) {
  return AboutDevice(device, [&](const Call& call) {
    *possible = call->ArePeers(device, peer) ? 1 : 0;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (peer == &call.context()) return CUDA_ERROR_INVALID_CONTEXT;
  if (!call->ArePeers(call.context().device, peer->device))
    return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  return call.context().peers.insert(peer->device).second ? CUDA_SUCCESS
                                                          : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  const Call call(Call::kInitialisation);
  if (call) Call::SetCurrent(context);
  return call.refusal();
}

// A real driver still has these, with their old signatures, for whoever forgets the suffix.
#define SUPERSEDED(name)                          \
  extern "C" void Superseded_##name() asm(#name); \
  void Superseded_##name() { Breach("the superseded " #name " was called"); }

SUPERSEDED(cuDeviceGetUuid)
SUPERSEDED(cuDevicePrimaryCtxRelease)
SUPERSEDED(cuEventDestroy)
SUPERSEDED(cuMemAlloc)
SUPERSEDED(cuMemFree)
SUPERSEDED(cuMemGetInfo)
SUPERSEDED(cuMemcpyDtoDAsync)
SUPERSEDED(cuMemcpyDtoHAsync)
SUPERSEDED(cuMemcpyHtoDAsync)
SUPERSEDED(cuStreamDestroy)
