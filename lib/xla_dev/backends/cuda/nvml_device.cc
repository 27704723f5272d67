#include "xla_dev/backends/cuda/nvml_device.h"

namespace xla_dev::cuda {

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
