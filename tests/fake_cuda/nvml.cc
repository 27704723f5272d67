// The fake libnvidia-ml.so.1. Like a recent GPU, its devices remap rows and retire no pages.

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/fake_cuda/settings.h"
#include "xla_dev/backends/cuda/nvml_types.h"

namespace fake_cuda {
namespace {

namespace nvml = xla_dev::cuda::nvml;

constexpr int kSuccess = 0;
constexpr int kUninitialized = 1;
constexpr int kInvalidArgument = 2;
constexpr int kNotSupported = 3;
constexpr int kNoPermission = 4;
constexpr int kNotFound = 6;
constexpr int kInsufficientSize = 7;
constexpr int kTimeout = 10;
constexpr int kGpuIsLost = 15;
constexpr int kDriverMismatch = 18;
constexpr int kWrongVersion = 25;
constexpr unsigned kNvLinks = 4;

std::atomic<int> references = 0;

const Settings& Setup() {
  static const Settings settings = Settings::FromEnvironment();
  return settings;
}

// A handle is the device's PCI bus.
using Device = intptr_t;

int SlotOf(Device device) { return static_cast<int>(device) - PciBus(0); }
bool Has(const char* fault, Device device) { return Setup().HasInSlot(fault, SlotOf(device)); }

int Refusal(Device device) {
  if (references == 0) return kUninitialized;
  if (Has("lost", device)) return kGpuIsLost;
  return Setup().nvml_unsupported ? kNotSupported : kSuccess;
}

template <typename T, typename Value>
int Answer(Device device, T* answer, Value value) {
  if (Refusal(device) == kSuccess) *answer = static_cast<T>(value);
  return Refusal(device);
}

// A counter that an earlier user left above 0, and that with `fault` goes up at every reading.
unsigned Count(const char* fault, Device device) {
  static std::atomic<unsigned> readings = 0;
  return 7 + (Has(fault, device) ? 5000 * ++readings : 0);
}

struct EventSet {
  Device device = 0;
  int waits = 0;
};

}  // namespace

extern "C" {

int nvmlInit_v2() {
  if (Setup().nvml_mismatched) return kDriverMismatch;
  ++references;
  return kSuccess;
}

int nvmlShutdown() {
  if (references-- == 0) Breach("nvmlShutdown without nvmlInit");
  return kSuccess;
}

int nvmlSystemGetDriverVersion(char* text, unsigned length) {
  std::snprintf(text, length, "580.0.fake");
  return references > 0 ? kSuccess : kUninitialized;
}

int nvmlSystemGetNVMLVersion(char* text, unsigned length) {
  std::snprintf(text, length, "13.580.0.fake");
  return kSuccess;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = Setup().installed;
  return references > 0 ? kSuccess : kUninitialized;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, Device* device) {
  char* rest = nullptr;
  if (std::strtol(address, &rest, 16) != kPciDomain) return kNotFound;
  *device = std::strtol(rest + 1, nullptr, 16);
  return references > 0 ? kSuccess : kUninitialized;
}

int nvmlDeviceGetSerial(Device device, char* text, unsigned length) {
  std::snprintf(text, length, "FAKE%04d", SlotOf(device));
  return Refusal(device);
}

int nvmlDeviceGetVbiosVersion(Device device, char* text, unsigned length) {
  std::snprintf(text, length, "00.00.FA.4E");
  return Refusal(device);
}

int nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation) {
  return Answer(device, generation, kLinkGeneration);
}

int nvmlDeviceGetGpuMaxPcieLinkGeneration(Device device, unsigned* generation) {
  return Answer(device, generation, kLinkGeneration + (Has("old_slot", device) ? 1 : 0));
}

int nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned* generation) {
  return Answer(device, generation, kLinkGeneration);
}

int nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* width) {
  return Answer(device, width, kLinkWidth);
}

int nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* width) {
  return Answer(device, width, Has("narrow_link", device) ? 4 : kLinkWidth);
}

int nvmlDeviceGetPcieReplayCounter(Device device, unsigned* count) {
  return Answer(device, count, Count("replays", device));
}

int nvmlDeviceGetCurrentClocksEventReasons(Device device, uint64_t* reasons) {
  constexpr uint64_t kIdle = 1;
  return Answer(device, reasons, Has("throttle", device) ? nvml::kThermal : kIdle);
}

int nvmlDeviceGetTemperatureV(Device device, nvml::Temperature* temperature) {
  if (temperature->version != 0x0100000c) return kWrongVersion;
  return Answer(device, &temperature->celsius, Has("throttle", device) ? 91 : 55);
}

int nvmlDeviceGetTemperature(Device device, int /*sensor*/, unsigned* celsius) {
  return Answer(device, celsius, 55);
}

int nvmlDeviceGetTemperatureThreshold(Device device, int /*which*/, unsigned* celsius) {
  return Answer(device, celsius, 89);
}

int nvmlDeviceGetPowerUsage(Device device, unsigned* milliwatts) {
  return Answer(device, milliwatts, 240'000);
}

int nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned* milliwatts) {
  return Answer(device, milliwatts, 300'000);
}

int nvmlDeviceGetPowerManagementDefaultLimit(Device device, unsigned* milliwatts) {
  return Answer(device, milliwatts, 300'000);
}

int nvmlDeviceGetClockInfo(Device device, int clock, unsigned* megahertz) {
  const int core = Has("throttle", device) ? 600 : 1500;
  return Answer(device, megahertz, clock == nvml::kMemoryClock ? kMemoryKilohertz / 1000 : core);
}

int nvmlDeviceGetMaxClockInfo(Device device, int /*clock*/, unsigned* megahertz) {
  return Answer(device, megahertz, 1600);
}

int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count, void* /*entries*/) {
  if (Has("mig", device)) return kNoPermission;
  if (const int result = Answer(device, count, Has("busy", device) ? 1 : 0)) return result;
  return *count > 0 ? kInsufficientSize : kSuccess;
}

int nvmlDeviceGetEccMode(Device device, int* now, int* after_reboot) {
  *after_reboot = 1;
  return Has("geforce", device) ? kNotSupported : Answer(device, now, 1);
}
int nvmlDeviceGetMigMode(Device device, int* now, int* after_reset) {
  *after_reset = 0;
  return Has("geforce", device) ? kNotSupported : Answer(device, now, Has("mig", device));
}

int nvmlDeviceGetTotalEccErrors(Device device, int kind, int /*counter*/, uint64_t* count) {
  if (Has("geforce", device) || Has("ecc_unreadable", device)) return kNotSupported;
  return Answer(device, count, kind == nvml::kCorrected ? 3 : Has("ecc", device) ? 1 : 0);
}

int nvmlDeviceGetRemappedRows(Device device, unsigned* corrected, unsigned* uncorrected,
                              unsigned* pending, unsigned* failed) {
  if (Has("geforce", device) || Has("mig", device)) return kNotSupported;
  *corrected = *uncorrected = *pending = 0;
  return Answer(device, failed, Has("row_remap", device));
}

int nvmlDeviceGetRetiredPages(Device device, int /*cause*/, unsigned* count,
                              uint64_t* /*addresses*/) {
  if (const int result = Answer(device, count, 40)) return result;
  return Has("retired_pages", device) ? kInsufficientSize : kNotSupported;
}

int nvmlDeviceGetRetiredPagesPendingStatus(Device device, int* pending) {
  if (const int result = Answer(device, pending, 0)) return result;
  return Has("retired_pages", device) ? kSuccess : kNotSupported;
}

int nvmlDeviceGetNvLinkState(Device device, unsigned link, int* up) {
  if (Has("geforce", device) || Has("mig", device)) return kNotSupported;
  if (const int result = Answer(device, up, link != 2 || !Has("nvlink", device))) return result;
  return Has("no_peer", device) ? kNotSupported : link < kNvLinks ? kSuccess : kInvalidArgument;
}

int nvmlDeviceGetFieldValues(Device device, int count, nvml::FieldValue* fields) {
  for (nvml::FieldValue* field = fields; field < fields + count; ++field) {
    field->type = 3;  // 64 bits.
    field->result = Answer(device, &field->value, Count("nvlink_errors", device));
  }
  return references > 0 ? kSuccess : kUninitialized;
}

int nvmlDeviceGetNvLinkErrorCounter(Device /*device*/, unsigned /*link*/, int /*counter*/,
                                    uint64_t* /*count*/) {
  return kNotSupported;
}

int nvmlDeviceGetGpuFabricInfoV(Device device, nvml::FabricInfo* info) {
  if (info->version != 0x02000024) return kWrongVersion;
  if (Has("geforce", device)) return kNotSupported;
  constexpr uint8_t kInProgress = 2;
  return Answer(device, &info->state,
                Has("fabric", device)    ? kInProgress
                : Has("no_peer", device) ? nvml::kFabricAbsent
                                         : nvml::kFabricCompleted);
}

int nvmlEventSetCreate(EventSet** set) {
  *set = new EventSet;
  return kSuccess;
}

int nvmlEventSetFree(EventSet* set) {
  delete set;
  return kSuccess;
}

int nvmlDeviceRegisterEvents(Device device, uint64_t types, EventSet* set) {
  if (types != nvml::kXidEvent) Breach("only Xid events are faked");
  return Answer(device, &set->device, device);
}

// The error comes once, after the run has begun.
int nvmlEventSetWait_v2(EventSet* set, nvml::EventData* event, unsigned /*milliseconds*/) {
  if (++set->waits != 2 || !Has("xid", set->device)) return kTimeout;
  *event = {.type = nvml::kXidEvent, .data = 79};
  return kSuccess;
}

}  // extern "C"
}  // namespace fake_cuda
