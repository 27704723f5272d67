// The fake libnvidia-ml.so.1. It answers from each slot's Card. A recording gives all but what
// names the card or the machine, on which the fake libraries must agree.

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include <cuda.h>
#include <nvml.h>

#include "tests/fake_cuda/load_history.h"
#include "tests/fake_cuda/settings.h"

using namespace fake_cuda;

struct nvmlEventSet_st {  // NOLINT(readability-identifier-naming)
  nvmlDevice_t device = nullptr;
  int waits = 0;
};

namespace {

std::atomic<int> references = 0;

const Settings& Setup() {
  static const Settings settings = Settings::FromEnvironment();
  return settings;
}

// A handle is the address of the device's card.
using Device = nvmlDevice_t;

const Card& CardOf(Device device) { return *reinterpret_cast<const Card*>(device); }
Device HandleOf(const Card& card) { return reinterpret_cast<Device>(const_cast<Card*>(&card)); }
int SlotOf(Device device) { return static_cast<int>(&CardOf(device) - Setup().cards.data()); }
bool Has(const char* fault, Device device) { return Setup().HasInSlot(fault, SlotOf(device)); }

nvmlReturn_t Initialised() { return references > 0 ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED; }

nvmlReturn_t Refusal(Device device) {
  if (references == 0) return NVML_ERROR_UNINITIALIZED;
  if (Has("lost", device)) return NVML_ERROR_GPU_IS_LOST;
  return Setup().nvml_unsupported ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

template <typename T>
nvmlReturn_t Answer(Device device, T* answer, Card::Reading value) {
  while (Has("nvml_hang", device)) pause();
  if (Refusal(device) != NVML_SUCCESS) return Refusal(device);
  if (!value) return NVML_ERROR_NOT_SUPPORTED;
  *answer = static_cast<T>(static_cast<int64_t>(*value));
  return NVML_SUCCESS;
}

nvmlReturn_t AnswerText(nvmlReturn_t refusal, char* text, unsigned length,
                        const std::string& value) {
  std::snprintf(text, length, "%s", value.c_str());
  return refusal == NVML_SUCCESS && value.empty() ? NVML_ERROR_NOT_SUPPORTED : refusal;
}

const RecordedAnswer* FindRecorded(Device device, const std::string& call) {
  const auto& [idle, loaded] = CardOf(device).recorded;
  if (!Setup().idle && loaded.contains(call)) return &loaded.at(call);
  return idle.contains(call) ? &idle.at(call) : nullptr;
}

// The recorded code of this call, if there is one. Numbers choose the answer, and pointers take it.
template <typename... Arguments>
std::optional<nvmlReturn_t> Replay(std::string call, Device device, Arguments... arguments) {
  std::vector<std::span<std::byte>> outputs;
  const auto take = [&]<typename Argument>(Argument argument) {
    if constexpr (std::is_pointer_v<Argument>) {
      outputs.push_back(std::as_writable_bytes(std::span(argument, 1)));
    } else {
      call += " " + std::to_string(argument);
    }
  };
  (take(arguments), ...);
  const RecordedAnswer* const answer = FindRecorded(device, call);
  if (answer == nullptr || Refusal(device) != NVML_SUCCESS) return std::nullopt;
  if (answer->outputs.size() != outputs.size())
    Breach("the recording of " + call + " does not fit");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& bytes = answer->outputs[i];
    std::memcpy(outputs[i].data(), bytes.data(), std::min(outputs[i].size(), bytes.size()));
  }
  return static_cast<nvmlReturn_t>(answer->code);
}

#define REPLAY(...) \
  if (const auto recorded = Replay(__func__, __VA_ARGS__)) return *recorded

// NVML gives a list's length where it has no room for the entries.
nvmlReturn_t AnswerLength(Device device, unsigned* count, Card::Reading length) {
  if (const nvmlReturn_t result = Answer(device, count, length)) return result;
  return *count > 0 ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

// A counter that with `fault` goes up at every reading.
Card::Reading Count(Card::Reading start, const char* fault, Device device) {
  static std::atomic<unsigned> readings = 0;
  return start && Has(fault, device) ? *start + 5000 * ++readings : start;
}

Card::Reading Milliwatts(Device device) {
  const Card& card = CardOf(device);
  if (!Has("power_by_load", device) || !card.milliwatts) return card.milliwatts;
  const double idle = *card.milliwatts / 4;
  return idle + (*card.milliwatts - idle) * LoadHistory(card).ShareOfLastSecond();
}

void WritePci(const Card& card, nvmlPciInfo_t* pci) {
  *pci = {};
  pci->domain = card.pci_domain;
  pci->bus = card.pci_bus;
  pci->device = card.pci_device;
}

bool DriverKnows(unsigned field) {
  const int release = std::atoi(Setup().driver.c_str());
  if (release == 0 || release >= 570) return true;
  return field < (release >= 560 ? NVML_FI_DEV_GET_GPU_RECOVERY_ACTION
                                 : NVML_FI_DEV_NVLINK_COUNT_XMIT_PACKETS);
}

Card::Reading FieldOf(Device device, unsigned field, unsigned link) {
  if (!DriverKnows(field)) return std::nullopt;
  const Card& card = CardOf(device);
  const auto if_there = [](bool there, double value) { return there ? value : Card::Reading(); };
  switch (field) {
    case NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY:
    case NVML_FI_DEV_NVLINK_ERROR_DL_CRC:
      return Count(if_there(!card.tells_recoveries_apart, 7), "nvlink_errors", device);
    case NVML_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS:
      return Count(if_there(card.tells_recoveries_apart, 7), "nvlink_errors", device);
    case NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS:
      return Count(if_there(card.tells_recoveries_apart, 2), "nvlink_mended", device);
    case NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS:
      return Count(if_there(card.tells_recoveries_apart, 1), "nvlink_unmended", device);
    case NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS:
      if (!card.tells_recoveries_apart) return std::nullopt;
      return *Count(2, "nvlink_mended", device) + *Count(1, "nvlink_unmended", device);
    case NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON:
      return if_there(card.nvlinks > 0, card.nvlink_megabytes);
    case NVML_FI_DEV_POWER_INSTANT:
      return Milliwatts(device);
    case NVML_FI_DEV_C2C_LINK_COUNT:
      return if_there(card.c2c_links > 0, card.c2c_links);
    case NVML_FI_DEV_C2C_LINK_GET_STATUS:
      return if_there(card.c2c_links > 0, static_cast<int>(link) < card.c2c_links_up);
    case NVML_FI_DEV_C2C_LINK_GET_MAX_BW:
      return if_there(card.c2c_links > 0, kC2cMegabytes);
    case NVML_FI_DEV_GET_GPU_RECOVERY_ACTION:
      return card.recovery_action;
    case NVML_FI_DEV_RESET_STATUS:
      return card.reset_required;
    case NVML_FI_DEV_DRAIN_AND_RESET_STATUS:
      return card.drain_recommended;
    default:
      return std::nullopt;
  }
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
  return AnswerText(Initialised(), text, length, Setup().driver);
}

nvmlReturn_t nvmlSystemGetNVMLVersion(char* text, unsigned length) {
  return AnswerText(NVML_SUCCESS, text, length, "13." + Setup().driver);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
  *version = Setup().cuda_version.value_or(CUDA_VERSION);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = Setup().cards.size();
  return Initialised();
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  if (index >= Setup().cards.size()) return NVML_ERROR_INVALID_ARGUMENT;
  *device = HandleOf(Setup().cards[index]);
  return Has("lost", *device) ? NVML_ERROR_UNKNOWN : Initialised();
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* address, Device* device) {
  for (const Card& card : Setup().cards) {
    if (strcasecmp(address, PciAddressOf(card).c_str()) != 0) continue;
    *device = HandleOf(card);
    return Initialised();
  }
  return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(Device device, nvmlPciInfo_t* pci) {
  WritePci(CardOf(device), pci);
  return Initialised();
}

nvmlReturn_t nvmlDeviceGetName(Device device, char* text, unsigned length) {
  return AnswerText(Initialised(), text, length, CardOf(device).name);
}

nvmlReturn_t nvmlDeviceGetUUID(Device device, char* text, unsigned length) {
  return AnswerText(Initialised(), text, length, CardOf(device).uuid);
}

nvmlReturn_t nvmlDeviceGetSerial(Device device, char* text, unsigned length) {
  return AnswerText(Refusal(device), text, length, CardOf(device).serial);
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(Device device, char* text, unsigned length) {
  return AnswerText(Refusal(device), text, length, CardOf(device).vbios);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(Device device, nvmlMemory_t* memory) {
  memory->total = kDeviceMemory;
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

// These two name the card, and so answer even for one that hangs.
nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation) {
  REPLAY(device, generation);
  *generation = static_cast<unsigned>(CardOf(device).link_generation.value_or(0));
  return Refusal(device) == NVML_SUCCESS && *generation == 0 ? NVML_ERROR_NOT_SUPPORTED
                                                             : Refusal(device);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* width) {
  REPLAY(device, width);
  *width = static_cast<unsigned>(CardOf(device).best_link_width.value_or(0));
  return Refusal(device) == NVML_SUCCESS && *width == 0 ? NVML_ERROR_NOT_SUPPORTED
                                                        : Refusal(device);
}

nvmlReturn_t nvmlDeviceGetGpuMaxPcieLinkGeneration(Device device, unsigned* generation) {
  REPLAY(device, generation);
  return Answer(device, generation, CardOf(device).own_link_generation);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned* generation) {
  REPLAY(device, generation);
  return Answer(device, generation, CardOf(device).link_generation);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* width) {
  REPLAY(device, width);
  return Answer(device, width, CardOf(device).link_width);
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(Device device, unsigned* count) {
  REPLAY(device, count);
  return Answer(device, count, Count(CardOf(device).replays, "replays", device));
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(Device device, unsigned long long* reasons) {
  REPLAY(device, reasons);
  return Answer(device, reasons, CardOf(device).throttle_reasons);
}

nvmlReturn_t nvmlDeviceGetTemperatureV(Device device, nvmlTemperature_t* temperature) {
  if (temperature->version != nvmlTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  REPLAY(device, temperature);
  return Answer(device, &temperature->temperature, CardOf(device).celsius);
}

nvmlReturn_t nvmlDeviceGetTemperature(Device device, nvmlTemperatureSensors_t sensor,
                                      unsigned* celsius) {
  REPLAY(device, sensor, celsius);
  return Answer(device, celsius, CardOf(device).celsius);
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(Device device, nvmlTemperatureThresholds_t which,
                                               unsigned* celsius) {
  REPLAY(device, which, celsius);
  return Answer(device, celsius, CardOf(device).slowdown_celsius);
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(Device device, nvmlMarginTemperature_t* margin) {
  if (margin->version != nvmlMarginTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  REPLAY(device, margin);
  return Answer(device, &margin->marginTemperature, CardOf(device).celsius_margin);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(Device device, unsigned* milliwatts) {
  REPLAY(device, milliwatts);
  return Answer(device, milliwatts, Milliwatts(device));
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned* milliwatts) {
  REPLAY(device, milliwatts);
  return Answer(device, milliwatts, CardOf(device).limit_milliwatts);
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(Device device, unsigned* milliwatts) {
  REPLAY(device, milliwatts);
  return Answer(device, milliwatts, CardOf(device).default_limit_milliwatts);
}

nvmlReturn_t nvmlDeviceGetClockInfo(Device device, nvmlClockType_t clock, unsigned* megahertz) {
  REPLAY(device, clock, megahertz);
  const Card& card = CardOf(device);
  return Answer(device, megahertz,
                clock == NVML_CLOCK_MEM ? card.memory_megahertz : card.core_megahertz);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(Device device, nvmlClockType_t clock, unsigned* megahertz) {
  REPLAY(device, clock, megahertz);
  return Answer(device, megahertz, CardOf(device).top_core_megahertz);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* count,
                                                     nvmlProcessInfo_t* /*entries*/) {
  REPLAY(device, count);
  if (CardOf(device).mig > 0) return NVML_ERROR_NO_PERMISSION;
  return AnswerLength(device, count, CardOf(device).processes);
}

nvmlReturn_t nvmlDeviceGetEccMode(Device device, nvmlEnableState_t* now,
                                  nvmlEnableState_t* after_reboot) {
  REPLAY(device, now, after_reboot);
  *after_reboot = NVML_FEATURE_ENABLED;
  return Answer(device, now, CardOf(device).ecc);
}

nvmlReturn_t nvmlDeviceGetMigMode(Device device, unsigned* now, unsigned* after_reset) {
  REPLAY(device, now, after_reset);
  *after_reset = 0;
  return Answer(device, now, CardOf(device).mig);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(Device device, nvmlMemoryErrorType_t kind,
                                         nvmlEccCounterType_t counter, unsigned long long* count) {
  REPLAY(device, kind, counter, count);
  const Card& card = CardOf(device);
  return Answer(
      device, count,
      kind == NVML_MEMORY_ERROR_TYPE_CORRECTED ? card.corrected_errors : card.uncorrected_errors);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(Device device, unsigned* corrected, unsigned* uncorrected,
                                       unsigned* pending, unsigned* failed) {
  REPLAY(device, corrected, uncorrected, pending, failed);
  const Card& card = CardOf(device);
  *corrected = 0;
  *pending = card.remap_pending > 0;
  *failed = card.remap_failed > 0;
  return Answer(device, uncorrected, card.remapped_rows);
}

nvmlReturn_t nvmlDeviceGetRetiredPages(Device device, nvmlPageRetirementCause_t cause,
                                       unsigned* count, unsigned long long* addresses) {
  REPLAY(device, cause, count, addresses);
  const bool for_errors = cause == NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR;
  return AnswerLength(
      device, count,
      for_errors ? CardOf(device).retired_for_errors : CardOf(device).retired_for_wear);
}

nvmlReturn_t nvmlDeviceGetRetiredPagesPendingStatus(Device device, nvmlEnableState_t* pending) {
  REPLAY(device, pending);
  return Answer(device, pending, CardOf(device).retirement_pending);
}

// Headers before CUDA 13.1 lack this query. Its structure is the flag alone.
extern "C" nvmlReturn_t FakeUnrepairableMemory(Device device, unsigned* flag) asm(
    "nvmlDeviceGetUnrepairableMemoryFlag_v1");
nvmlReturn_t FakeUnrepairableMemory(Device device, unsigned* flag) {
  if (const auto recorded = Replay("nvmlDeviceGetUnrepairableMemoryFlag_v1", device, flag))
    return *recorded;
  return Answer(device, flag, CardOf(device).unrepairable_memory);
}

nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(Device device, nvmlEccSramErrorStatus_t* status) {
  if (status->version != nvmlEccSramErrorStatus_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  REPLAY(device, status);
  if (Has("not_root", device)) return NVML_ERROR_NO_PERMISSION;
  return Answer(device, &status->bThresholdExceeded, CardOf(device).sram_threshold_exceeded);
}

nvmlReturn_t nvmlDeviceGetRepairStatus(Device device, nvmlRepairStatus_t* status) {
  if (status->version != nvmlRepairStatus_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  REPLAY(device, status);
  if (Has("flags_unreadable", device)) return NVML_ERROR_UNKNOWN;
  status->bTpcRepairPending = CardOf(device).tpc_repair_pending > 0;
  return Answer(device, &status->bChannelRepairPending, CardOf(device).channel_repair_pending);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(Device device, unsigned link, nvmlEnableState_t* up) {
  REPLAY(device, link, up);
  const Card& card = CardOf(device);
  const bool answers = card.nvlinks > 0 && card.mig != 1;
  if (const nvmlReturn_t result =
          Answer(device, up, answers ? card.nvlinks_up >> link & 1 : Card::Reading()))
    return result;
  return static_cast<int>(link) < card.nvlinks ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t* type) {
  REPLAY(device, link, type);
  return Answer(device, type,
                CardOf(device).nvlinks_reach_switch ? NVML_NVLINK_DEVICE_TYPE_SWITCH
                                                    : NVML_NVLINK_DEVICE_TYPE_GPU);
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(Device device, unsigned link, nvmlPciInfo_t* pci) {
  REPLAY(device, link, pci);
  const size_t partner = SlotOf(device) ^ 1;
  if (CardOf(device).nvlinks_reach_switch || partner >= Setup().cards.size())
    return NVML_ERROR_NOT_SUPPORTED;
  WritePci(Setup().cards[partner], pci);
  return Refusal(device);
}

nvmlReturn_t nvmlDeviceGetFieldValues(Device device, int count, nvmlFieldValue_t* fields) {
  for (nvmlFieldValue_t* field = fields; field < fields + count; ++field) {
    if (const auto recorded = Replay(__func__, device, field->fieldId, field->scopeId, field)) {
      if (*recorded != NVML_SUCCESS) return *recorded;
      continue;
    }
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    field->nvmlReturn =
        Answer(device, &field->value.ullVal, FieldOf(device, field->fieldId, field->scopeId));
  }
  return Initialised();
}

nvmlReturn_t nvmlDeviceGetNvLinkErrorCounter(Device device, unsigned link,
                                             nvmlNvLinkErrorCounter_t counter,
                                             unsigned long long* count) {
  REPLAY(device, link, counter, count);
  return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(Device device, nvmlGpuFabricInfoV_t* info) {
  if (info->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  REPLAY(device, info);
  info->status = static_cast<nvmlReturn_t>(CardOf(device).fabric_status);
  info->healthMask = CardOf(device).fabric_health;
  return Answer(device, &info->state, CardOf(device).fabric_state);
}

// Only a recorded driver needs these two older queries.
nvmlReturn_t nvmlDeviceGetGpuFabricInfo(Device device, nvmlGpuFabricInfo_t* info) {
  return Replay(__func__, device, info).value_or(NVML_ERROR_FUNCTION_NOT_FOUND);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(Device device, unsigned long long* reasons) {
  return Replay(__func__, device, reasons).value_or(NVML_ERROR_FUNCTION_NOT_FOUND);
}

nvmlReturn_t nvmlDeviceGetC2cModeInfoV(Device device, nvmlC2cModeInfo_v1_t* mode) {
  REPLAY(device, mode);
  return Answer(device, &mode->isC2cEnabled, CardOf(device).c2c_links > 0);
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
  set->device = device;
  REPLAY(device, types);
  return Refusal(device);
}

// The error comes once, after the run has begun.
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* event,
                                 unsigned /*milliseconds*/) {
  if (++set->waits != 2 || !Has("xid", set->device)) return NVML_ERROR_TIMEOUT;
  *event = {.eventType = nvmlEventTypeXidCriticalError,
            .eventData = static_cast<unsigned>(Setup().xid)};
  return NVML_SUCCESS;
}
