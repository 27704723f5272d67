// The fake libnvidia-ml.so.1. Like a recent GPU, its devices remap rows and retire no pages.

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <nvml.h>

#include "tests/fake_cuda/settings.h"

using namespace fake_cuda;

struct nvmlEventSet_st {  // NOLINT(readability-identifier-naming)
  nvmlDevice_t device = nullptr;
  int waits = 0;
};

namespace {

constexpr unsigned kNvLinks = 4;

std::atomic<int> references = 0;

const Settings& Setup() {
  static const Settings settings = Settings::FromEnvironment();
  return settings;
}

// A handle is the device's PCI bus.
using Device = nvmlDevice_t;

int SlotOf(Device device) {
  return static_cast<int>(reinterpret_cast<intptr_t>(device)) - PciBus(0);
}
bool Has(const char* fault, Device device) { return Setup().HasInSlot(fault, SlotOf(device)); }

nvmlReturn_t Refusal(Device device) {
  if (references == 0) return NVML_ERROR_UNINITIALIZED;
  if (Has("lost", device)) return NVML_ERROR_GPU_IS_LOST;
  return Setup().nvml_unsupported ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

template <typename T, typename Value>
nvmlReturn_t Answer(Device device, T* answer, Value value) {
  if (Refusal(device) == NVML_SUCCESS) *answer = static_cast<T>(value);
  return Refusal(device);
}

// A counter that an earlier user left above 0, and that with `fault` goes up at every reading.
unsigned Count(const char* fault, Device device) {
  static std::atomic<unsigned> readings = 0;
  return 7 + (Has(fault, device) ? 5000 * ++readings : 0);
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
  if (Setup().nvml_mismatched) return NVML_ERROR_LIB_RM_VERSION_MISMATCH;
  ++references;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown() {
  if (references-- == 0) Breach("nvmlShutdown without nvmlInit");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* text, unsigned length) {
  std::snprintf(text, length, "580.0.fake");
  return references > 0 ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char* text, unsigned length) {
  std::snprintf(text, length, "13.580.0.fake");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = Setup().installed;
  return references > 0 ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* address, Device* device) {
  char* rest = nullptr;
  if (std::strtol(address, &rest, 16) != kPciDomain) return NVML_ERROR_NOT_FOUND;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  *device = reinterpret_cast<Device>(std::strtol(rest + 1, nullptr, 16));
  return references > 0 ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlDeviceGetSerial(Device device, char* text, unsigned length) {
  std::snprintf(text, length, "FAKE%04d", SlotOf(device));
  return Refusal(device);
}

nvmlReturn_t nvmlDeviceGetCpuAffinity(Device device, unsigned words, unsigned long* cpus) {
  if (!Has("one_near_cpu", device)) return NVML_ERROR_NOT_SUPPORTED;
  unsigned first = 0;
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  while (!CPU_ISSET(first, &allowed)) ++first;
  std::fill_n(cpus, words, 0);
  cpus[first / 64] = 1UL << first % 64;
  return Refusal(device);
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(Device device, char* text, unsigned length) {
  std::snprintf(text, length, "00.00.FA.4E");
  return Refusal(device);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation) {
  return Answer(device, generation, kLinkGeneration);
}

nvmlReturn_t nvmlDeviceGetGpuMaxPcieLinkGeneration(Device device, unsigned* generation) {
  return Answer(device, generation, kLinkGeneration + (Has("old_slot", device) ? 1 : 0));
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned* generation) {
  return Answer(device, generation, kLinkGeneration);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* width) {
  return Answer(device, width, kLinkWidth);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* width) {
  return Answer(device, width, Has("narrow_link", device) ? 4 : kLinkWidth);
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(Device device, unsigned* count) {
  return Answer(device, count, Count("replays", device));
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(Device device, unsigned long long* reasons) {
  return Answer(device, reasons,
                Has("throttle", device) ? nvmlClocksEventReasonSwThermalSlowdown |
                                              nvmlClocksThrottleReasonHwThermalSlowdown
                                        : nvmlClocksEventReasonGpuIdle);
}

nvmlReturn_t nvmlDeviceGetTemperatureV(Device device, nvmlTemperature_t* temperature) {
  if (temperature->version != nvmlTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return Answer(device, &temperature->temperature, Has("throttle", device) ? 91 : 55);
}

nvmlReturn_t nvmlDeviceGetTemperature(Device device, nvmlTemperatureSensors_t /*sensor*/,
                                      unsigned* celsius) {
  return Answer(device, celsius, 55);
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(Device device, nvmlTemperatureThresholds_t /*which*/,
                                               unsigned* celsius) {
  return Answer(device, celsius, 89);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(Device device, unsigned* milliwatts) {
  return Answer(device, milliwatts, 240'000);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned* milliwatts) {
  return Answer(device, milliwatts, 300'000);
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(Device device, unsigned* milliwatts) {
  return Answer(device, milliwatts, 300'000);
}

nvmlReturn_t nvmlDeviceGetClockInfo(Device device, nvmlClockType_t clock, unsigned* megahertz) {
  const int core = Has("throttle", device) ? 600 : 1500;
  return Answer(device, megahertz, clock == NVML_CLOCK_MEM ? kMemoryKilohertz / 1000 : core);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(Device device, nvmlClockType_t /*clock*/,
                                       unsigned* megahertz) {
  return Answer(device, megahertz, 1600);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count,
                                                     nvmlProcessInfo_t* /*entries*/) {
  if (Has("mig", device)) return NVML_ERROR_NO_PERMISSION;
  if (const nvmlReturn_t result = Answer(device, count, Has("busy", device) ? 1 : 0)) return result;
  return *count > 0 ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEccMode(Device device, nvmlEnableState_t* now,
                                  nvmlEnableState_t* after_reboot) {
  *after_reboot = NVML_FEATURE_ENABLED;
  return Has("geforce", device) ? NVML_ERROR_NOT_SUPPORTED : Answer(device, now, 1);
}
nvmlReturn_t nvmlDeviceGetMigMode(Device device, unsigned* now, unsigned* after_reset) {
  *after_reset = 0;
  return Has("geforce", device) ? NVML_ERROR_NOT_SUPPORTED
                                : Answer(device, now, Has("mig", device));
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(Device device, nvmlMemoryErrorType_t kind,
                                         nvmlEccCounterType_t /*counter*/,
                                         unsigned long long* count) {
  if (Has("geforce", device) || Has("ecc_unreadable", device)) return NVML_ERROR_NOT_SUPPORTED;
  return Answer(device, count,
                kind == NVML_MEMORY_ERROR_TYPE_CORRECTED ? 3
                : Has("ecc", device)                     ? 1
                                                         : 0);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(Device device, unsigned* corrected, unsigned* uncorrected,
                                       unsigned* pending, unsigned* failed) {
  if (Has("geforce", device) || Has("mig", device)) return NVML_ERROR_NOT_SUPPORTED;
  *corrected = *uncorrected = *pending = 0;
  return Answer(device, failed, Has("row_remap", device));
}

nvmlReturn_t nvmlDeviceGetRetiredPages(Device device, nvmlPageRetirementCause_t /*cause*/,
                                       unsigned* count, unsigned long long* /*addresses*/) {
  if (const nvmlReturn_t result = Answer(device, count, 40)) return result;
  return Has("retired_pages", device) ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetRetiredPagesPendingStatus(Device device, nvmlEnableState_t* pending) {
  if (const nvmlReturn_t result = Answer(device, pending, 0)) return result;
  return Has("retired_pages", device) ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(Device device, unsigned link, nvmlEnableState_t* up) {
  if (Has("geforce", device) || Has("mig", device)) return NVML_ERROR_NOT_SUPPORTED;
  if (const nvmlReturn_t result = Answer(device, up, link != 2 || !Has("nvlink", device)))
    return result;
  return Has("no_peer", device) ? NVML_ERROR_NOT_SUPPORTED
         : link < kNvLinks      ? NVML_SUCCESS
                                : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetFieldValues(Device device, int count, nvmlFieldValue_t* fields) {
  for (nvmlFieldValue_t* field = fields; field < fields + count; ++field) {
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    field->nvmlReturn = Answer(device, &field->value.ullVal, Count("nvlink_errors", device));
  }
  return references > 0 ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(Device /*device*/, unsigned /*link*/,
                                             nvmlNvLinkErrorCounter_t /*counter*/,
                                             unsigned long long* /*count*/) {
  return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(Device device, nvmlGpuFabricInfoV_t* info) {
  if (info->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  if (Has("geforce", device)) return NVML_ERROR_NOT_SUPPORTED;

  return Answer(device, &info->state,
                Has("fabric", device)    ? NVML_GPU_FABRIC_STATE_IN_PROGRESS
                : Has("no_peer", device) ? NVML_GPU_FABRIC_STATE_NOT_SUPPORTED
                                         : NVML_GPU_FABRIC_STATE_COMPLETED);
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
  *set = new nvmlEventSet_st;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
  delete set;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(Device device, unsigned long long types, nvmlEventSet_t set) {
  if (types != nvmlEventTypeXidCriticalError) Breach("only Xid events are faked");
  return Answer(device, &set->device, device);
}

// The error comes once, after the run has begun.
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* event,
                                 unsigned /*milliseconds*/) {
  if (++set->waits != 2 || !Has("xid", set->device)) return NVML_ERROR_TIMEOUT;
  *event = {.eventType = nvmlEventTypeXidCriticalError, .eventData = 79};
  return NVML_SUCCESS;
}
