#include "xla_dev/backends/cuda/nvml.h"

#include "xla_dev/base/status.h"

namespace xla_dev::cuda {

absl::StatusOr<std::unique_ptr<Nvml>> Nvml::Open() {
  const absl::StatusOr<SharedLibrary> library = SharedLibrary::Open("libnvidia-ml.so.1");
  if (!library.ok()) return Unavailable("{}", Message(library.status()));
  std::unique_ptr<Nvml> nvml(new Nvml(*library));
  RETURN_IF_ERROR(nvml->Call("nvmlInit_v2"));
  nvml->initialised_ = true;
  return nvml;
}

Nvml::~Nvml() {
  if (initialised_) Call("nvmlShutdown").IgnoreError();
}

absl::Status Nvml::StatusOf(int result, const char* call) {
  switch (result) {
    case 0:
      return absl::OkStatus();
    case 2:
      return InvalidArgument("NVML refuses the arguments of {}", call);
    case 3:
      return Unimplemented("NVML does not support this query here");
    case 4:
      return Unavailable("NVML gives this user no permission for it");
    case 7:
      return ResourceExhausted("{} has more to give", call);
    case 8:
      return DataLoss("NVML reports that the GPU's power cables are not properly attached");
    case 10:
      return DeadlineExceeded("{} timed out", call);
    case 13:
      return Unavailable("this driver's NVML lacks {}", call);
    case 14:
      return DataLoss("NVML reports that the GPU's infoROM is corrupted");
    case 15:
      return DataLoss("NVML reports that the GPU is lost: it has fallen off the bus");
    case 16:
      return DataLoss("NVML reports that the GPU needs a reset");
    case 18:
      return DataLoss("NVML and the kernel driver differ in version");
    default:
      return Unavailable("{} failed with NVML error {}", call, result);
  }
}

void AddNvmlFacts(DeviceDescription& description) {
  const absl::StatusOr<std::unique_ptr<Nvml>> opened = Nvml::Open();
  if (!opened.ok()) return;
  const Nvml& nvml = **opened;
  if (const std::string release = nvml.Text("nvmlSystemGetDriverVersion"); !release.empty()) {
    description.driver = fmt::format("{} ({})", release, description.driver);
  }
  const absl::StatusOr<NvmlDevice> device = nvml.Find(description.pci_address);
  if (!device.ok()) return;
  description.serial = nvml.Text("nvmlDeviceGetSerial", *device);
  description.vbios = nvml.Text("nvmlDeviceGetVbiosVersion", *device);
  const auto generation = nvml.Get<unsigned>("nvmlDeviceGetMaxPcieLinkGeneration", *device);
  const auto width = nvml.Get<unsigned>("nvmlDeviceGetMaxPcieLinkWidth", *device);
  if (generation.ok() && width.ok())
    description.link = fmt::format("PCIe Gen{} x{}", *generation, *width);
}

}  // namespace xla_dev::cuda
