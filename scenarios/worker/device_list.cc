#include "scenarios/worker/device_list.h"

#include <numeric>

#include "scenarios/worker/worker_process.h"
#include "xla_dev/base/status.h"
#include "xla_dev/compiler/compiler.h"

namespace xla_dev {

namespace {

// Counts the processes on the device. Call this before opening it, or this process counts too.
int CountProcesses(Platform& platform, int ordinal) {
  const absl::StatusOr<std::unique_ptr<HealthMonitor>> monitor = platform.OpenMonitor(ordinal);
  return monitor.ok() ? static_cast<int>((*monitor)->Read(Gauge::kProcesses).value_or(0)) : 0;
}

void AddLibraries(StreamExecutor& executor, const DeviceRequest& request,
                  DeviceDescription& device) {
  auto* const owner = dynamic_cast<HasCompiler*>(&executor);
  if (owner == nullptr || !request.compiles) return;
  Compiler& compiler = owner->compiler();
  device.compiler_refusal = Message(compiler.CheckUsable());
  if (device.compiler_refusal.empty()) device.compiler = compiler.version();
  if (!request.multiplies) return;
  const absl::StatusOr<std::string> library = compiler.ProductLibrary();
  device.product_library = library.value_or("");
  device.product_refusal = Message(library.status());
}

}  // namespace

absl::StatusOr<DeviceList> ListDevices(Platform& platform, const DeviceRequest& request) {
  if (platform.device_count() == 0) return NotFound("{} has no visible device", platform.name());
  std::vector<int> ordinals = request.ordinals;
  for (const int ordinal : ordinals) XLA_DEV_RETURN_IF_ERROR(CheckOrdinal(platform, ordinal));
  const bool first_will_do = ordinals.empty() && !request.all_devices;
  if (ordinals.empty()) {
    ordinals.resize(platform.device_count());
    std::iota(ordinals.begin(), ordinals.end(), 0);
  }

  DeviceList found{.platform = platform.name(),
                   .visible = platform.device_count(),
                   .installed = platform.CountInstalledDevices()};
  for (const int ordinal : ordinals) {
    const int others = CountProcesses(platform, ordinal);
    const absl::StatusOr<StreamExecutor*> executor = platform.ExecutorForDevice(ordinal);
    if (!executor.ok()) {
      found.unusable.push_back({ordinal, Message(executor.status())});
      continue;
    }
    DeviceDescription& device = found.devices.emplace_back((*executor)->description());
    device.other_processes = others;
    AddLibraries(**executor, request, device);
    if (first_will_do) break;
  }
  return found;
}

absl::Status ServeDevices(Worker& worker) {
  return worker.Serve<DeviceRequest>(
      [&](const DeviceRequest& request) { return ListDevices(worker.platform(), request); });
}

absl::StatusOr<DeviceList> RequestDevices(const DeviceRequest& request) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto worker,
                           WorkerProcess::Start(kDevicesService, request.platform));
  absl::StatusOr<DeviceList> found = worker->Ask<DeviceList>(request, request.timeout);
  if (absl::IsDeadlineExceeded(found.status()))
    return Annotate(found.status(), "opening the device");
  XLA_DEV_RETURN_IF_ERROR(found.status());
  XLA_DEV_RETURN_IF_ERROR(worker->Finish());
  return found;
}

Facts DeviceFacts(const DeviceDescription& device) {
  Facts facts = {{"ordinal", int64_t{device.ordinal}}, {"name", device.name}};
  const auto add_text = [&](const char* name, const std::string& text) {
    if (!text.empty()) facts.emplace_back(name, text);
  };
  const auto add_number = [&](const char* name, int64_t number) {
    if (number > 0) facts.emplace_back(name, number);
  };
  add_text("driver", device.driver);
  add_text("uuid", device.uuid);
  add_text("pci_address", device.pci_address);
  add_text("serial", device.serial);
  add_text("vbios", device.vbios);
  if (device.numa_node >= 0) facts.emplace_back("numa_node", int64_t{device.numa_node});
  add_text("link", device.link);
  add_text("compute_capability", device.compute_capability);
  add_number("multiprocessors", device.multiprocessors);
  add_number("copy_engines", device.copy_engines);
  add_number("work_queues", device.work_queues);
  add_number("cache_bytes", device.cache_bytes);
  add_number("near_cpus", std::ssize(device.near_cpus));
  add_number("total_memory", device.total_memory);
  add_number("free_memory", device.free_memory);
  add_text("compiler", device.compiler);
  add_text("product_library", device.product_library);
  add_number("other_processes", device.other_processes);
  if (device.shared_through_mps) facts.emplace_back("shared_through_mps", true);
  if (!device.runs_on_host) facts.emplace_back("pins_near_device", device.pins_near_device);
  return facts;
}

std::string DescribeSharing(const DeviceDescription& device) {
  if (device.other_processes == 0 && !device.shared_through_mps) return "";
  return fmt::format("GPU {} was shared {}, so these figures may be lower than it gives alone.",
                     device.ordinal,
                     device.shared_through_mps ? "through MPS"
                     : device.other_processes == 1
                         ? "with another process"
                         : fmt::format("with {} other processes", device.other_processes));
}

std::string DeviceHeadline(const std::string& platform, const DeviceDescription& device) {
  return DescribeDevice(platform, DeviceFacts(device));
}

}  // namespace xla_dev
