#include "xla_dev/backends/cuda/nvml.h"

#include <array>

#include "xla_dev/base/status.h"

namespace xla_dev::cuda {

absl::StatusOr<std::unique_ptr<Nvml>> Nvml::Open() {
  const absl::StatusOr<SharedLibrary> library = SharedLibrary::OpenFromDriver("libnvidia-ml.so.1");
  if (!library.ok()) return Unavailable("{}", Message(library.status()));
  std::unique_ptr<Nvml> nvml(new Nvml(*library));
  XLA_DEV_RETURN_IF_ERROR(nvml->Call(NVML(nvmlInit_v2)));
  nvml->initialised_ = true;
  return nvml;
}

Nvml::~Nvml() {
  if (initialised_) Call(NVML(nvmlShutdown)).IgnoreError();
}

absl::Status Nvml::StatusOf(nvmlReturn_t result, const char* call) {
  switch (result) {
    case NVML_SUCCESS:
      return absl::OkStatus();
    case NVML_ERROR_INVALID_ARGUMENT:
      return InvalidArgument("NVML refuses the arguments of {}", call);
    case NVML_ERROR_NOT_SUPPORTED:
      return Unimplemented("NVML does not support this query here");
    case NVML_ERROR_NO_PERMISSION:
      return PermissionDenied("NVML gives this user no permission for it");
    case NVML_ERROR_INSUFFICIENT_SIZE:
      return ResourceExhausted("{} has more to give", call);
    case NVML_ERROR_INSUFFICIENT_POWER:
      return DataLoss("NVML reports that the GPU's power cables are not properly attached");
    case NVML_ERROR_TIMEOUT:
      return DeadlineExceeded("{} timed out", call);
    case NVML_ERROR_DRIVER_NOT_LOADED:
      return Unavailable("the NVIDIA kernel driver is not loaded");
    case NVML_ERROR_ARGUMENT_VERSION_MISMATCH:
    case NVML_ERROR_FUNCTION_NOT_FOUND:
      return Unavailable("this driver's NVML lacks {}", call);
    case NVML_ERROR_CORRUPTED_INFOROM:
      return DataLoss("NVML reports that the GPU's infoROM is corrupted");
    case NVML_ERROR_GPU_IS_LOST:
      return DataLoss("NVML reports that the GPU is lost: it has fallen off the bus");
    case NVML_ERROR_RESET_REQUIRED:
      return DataLoss("NVML reports that the GPU needs a reset");
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
      return DataLoss("NVML and the kernel driver differ in version");
    default:
      return Internal("{} failed with NVML error {}", call, static_cast<int>(result));
  }
}

void AddNvmlFacts(DeviceDescription& description) {
  const absl::StatusOr<std::unique_ptr<Nvml>> opened = Nvml::Open();
  if (!opened.ok()) return;
  const Nvml& nvml = **opened;
  if (const std::string release = nvml.Text(NVML(nvmlSystemGetDriverVersion)); !release.empty()) {
    description.driver = fmt::format("{} ({})", release, description.driver);
  }
  const absl::StatusOr<nvmlDevice_t> device = nvml.Find(description.pci_address);
  if (!device.ok()) return;
  description.serial = nvml.Text(NVML(nvmlDeviceGetSerial), *device);
  description.vbios = nvml.Text(NVML(nvmlDeviceGetVbiosVersion), *device);
  // Virtual machines often hide the NUMA node from /sys, and still tell the driver.
  std::array<unsigned long, 128> near{};
  if (description.near_cpus.empty() &&
      nvml.Call(NVML(nvmlDeviceGetCpuAffinity), *device, unsigned{near.size()}, near.data()).ok()) {
    for (int cpu = 0; cpu < 64 * std::ssize(near); ++cpu) {
      if ((near[cpu / 64] >> cpu % 64 & 1) != 0) description.near_cpus.push_back(cpu);
    }
  }
  const auto generation = nvml.Get(NVML(nvmlDeviceGetMaxPcieLinkGeneration), *device);
  const auto width = nvml.Get(NVML(nvmlDeviceGetMaxPcieLinkWidth), *device);
  if (generation.ok() && width.ok())
    description.link = fmt::format("PCIe Gen{} x{}", *generation, *width);
}

absl::StatusOr<double> NvmlDevice::Field(unsigned field, unsigned scope) const {
  nvmlFieldValue_t answer{.fieldId = field, .scopeId = scope};
  XLA_DEV_RETURN_IF_ERROR(Call(NVML(nvmlDeviceGetFieldValues), 1, &answer));
  XLA_DEV_RETURN_IF_ERROR(Nvml::StatusOf(answer.nvmlReturn, "nvmlDeviceGetFieldValues"));
  switch (answer.valueType) {
    case NVML_VALUE_TYPE_UNSIGNED_INT:
      return answer.value.uiVal;
    case NVML_VALUE_TYPE_SIGNED_INT:
      return answer.value.siVal;
    default:
      return static_cast<double>(answer.value.ullVal);
  }
}

absl::StatusOr<double> NvmlDevice::Celsius() const {
  nvmlTemperature_t answer{.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
  if (Call(NVML(nvmlDeviceGetTemperatureV), &answer).ok()) return answer.temperature;
  return Number(NVML(nvmlDeviceGetTemperature), NVML_TEMPERATURE_GPU);
}

absl::Status NvmlDevice::AbsentOrUnknown(const absl::Status& error, const char* part) const {
  return IsRefusal(error) && Celsius().ok() ? NotFound("the device has no {}", part) : error;
}

std::string FormatPciAddress(const nvmlPciInfo_t& pci) {
  return fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
}

}  // namespace xla_dev::cuda
