#include "pjrt/api/api_client.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <numeric>

#include <absl/cleanup/cleanup.h>

#include "pjrt/formats/formats.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::pjrt {
namespace {

bool IsXlaGpu(const Plugin& plugin) { return plugin.name == "cuda" || plugin.name == "rocm"; }

std::string Setting(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

absl::Status AddMemorySettings(Values& values) {
  for (const char* variable : {"XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"}) {
    const std::string fraction = Setting(variable);
    if (fraction.empty()) continue;
    if (!(ToNumber(fraction) > 0))
      return InvalidArgument("{} takes a share such as 0.9, not {}", variable, Quote(fraction));
    values.emplace("memory_fraction", static_cast<float>(ToNumber(fraction)));
  }
  if (const std::string allocator = Setting("XLA_PYTHON_CLIENT_ALLOCATOR"); !allocator.empty())
    values.emplace("allocator", Lowercase(allocator));
  // Unless the user asks for it, XLA must not take three quarters of a GPU that may be shared.
  const std::string preallocate = Lowercase(Setting("XLA_PYTHON_CLIENT_PREALLOCATE"));
  values.emplace("preallocate",
                 !preallocate.empty() && preallocate != "false" && preallocate != "0");
  return absl::OkStatus();
}

// XLA's GPU plug-ins get JAX's memory settings from the environment, as JAX would pass them. Other
// plug-ins get only the user's options, since they may refuse a name that they do not know.
absl::StatusOr<Values> CreateOptions(const ClientOptions& options) {
  Values values = options.plugin.options;
  if (options.plugin.name == "cpu" && options.devices > 0)
    values.emplace("cpu_device_count", int64_t{options.first_device + options.devices});
  if (!IsXlaGpu(options.plugin)) return values;
  XLA_DEV_RETURN_IF_ERROR(AddMemorySettings(values));
  if (options.devices > 0) {
    std::vector<int64_t> visible(options.devices);
    std::iota(visible.begin(), visible.end(), options.first_device);
    values.emplace("visible_devices", visible);
  }
  return values;
}

// Tells NVIDIA's plug-in, through the environment, where the files for Pallas kernels are.
void AnnounceKernelLibraries(const Plugin& plugin) {
  namespace fs = std::filesystem;
  // The plug-in is PACKAGES/jax_plugins/xla_cuda13/xla_cuda_plugin.so.
  const fs::path folder = fs::path(plugin.path).parent_path();
  const std::string name = folder.filename();
  if (!name.starts_with("xla_cuda")) return;
  const std::string major = name.substr(std::string_view("xla_cuda").size());
  const fs::path packages = folder.parent_path().parent_path();
  const auto announce = [](const char* variable, const fs::path& path) {
    if (std::error_code absent; fs::exists(path, absent))
      setenv(variable, path.c_str(), /*overwrite=*/0);
  };
  announce("MOSAIC_GPU_RUNTIME_LIB_PATH",
           packages / fmt::format("jax_cuda{}_plugin/libmosaic_gpu_runtime.so", major));
  for (const fs::path& root : {fs::path(Setting("CUDA_ROOT")), packages / ("nvidia/cu" + major),
                               packages / "nvidia/cuda_nvcc", fs::path("/usr/local/cuda")})
    announce("MOSAIC_GPU_CUDA_ROOT", root);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Client>> Client::Open(const ClientOptions& options) {
  AnnounceKernelLibraries(options.plugin);
  XLA_DEV_ASSIGN_OR_RETURN(const Api api, Api::Load(options.plugin.path));
  XLA_DEV_ASSIGN_OR_RETURN(const Values values, CreateOptions(options));
  const std::vector<PJRT_NamedValue> named = WriteValues(values);
  const auto created =
      XLA_DEV_PJRT(api, Client_Create, .create_options = named.data(), .num_options = named.size());
  if (!created.ok()) return Unavailable("it did not start: {}", Message(created.status()));
  auto client = std::make_unique<ApiClient>(api, created->client);
  XLA_DEV_RETURN_IF_ERROR(client->ChooseDevices(
      options, IsXlaGpu(options.plugin) && !options.plugin.options.contains("visible_devices")));
  return client;
}

ApiClient::~ApiClient() { XLA_DEV_PJRT(api_, Client_Destroy, .client = client_).IgnoreError(); }

absl::Status ApiClient::ChooseDevices(const ClientOptions& options, bool sees_only_those) {
  XLA_DEV_ASSIGN_OR_RETURN(description_, DescribePlugin(api_, client_));
  XLA_DEV_ASSIGN_OR_RETURN(const auto found,
                           XLA_DEV_PJRT(api_, Client_AddressableDevices, .client = client_));
  const int available = static_cast<int>(found.num_addressable_devices);
  const int first = sees_only_those ? 0 : options.first_device;
  const int count = options.devices == 0 ? available : options.devices;
  if (count == 0 || first + count > available) {
    return Unavailable("it has {}, and this needs {}", FormatCount(available, "device"),
                       std::max(first + count, 1));
  }
  devices_.assign(found.addressable_devices + first, found.addressable_devices + first + count);
  for (PJRT_Device* const device : devices_) {
    XLA_DEV_ASSIGN_OR_RETURN(device_ids_.emplace_back(), IdOf(api_, device));
    XLA_DEV_ASSIGN_OR_RETURN(DeviceDescription described,
                             DescribeDevice(api_, device, description_));
    described.ordinal = options.first_device + static_cast<int>(description_.devices.size());
    description_.devices.push_back(std::move(described));
  }
  return absl::OkStatus();
}

absl::StatusOr<Executable> ApiClient::CompileFor(const Program& program, const Flags& flags,
                                                 int first_device) {
  if (first_device + program.devices() > std::ssize(devices_))
    return Internal("the client has too few devices for the program");
  // JAX sets this flag too. Without it, a maximum may drop a NaN.
  Flags all_flags = flags;
  if (description_.platform == "cpu") all_flags.emplace("xla_cpu_enable_fast_min_max", "false");
  XLA_DEV_ASSIGN_OR_RETURN(
      const std::string options,
      WriteCompileOptions(program, all_flags, std::span(device_ids_).subspan(first_device)));
  const std::string_view format = program.format == Program::Format::kMlir ? "mlir" : "hlo";
  const PJRT_Program code{.struct_size = PJRT_Program_STRUCT_SIZE,
                          .code = const_cast<char*>(program.code.data()),
                          .code_size = program.code.size(),
                          .format = format.data(),
                          .format_size = format.size()};
  const Nanos start = Now();
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto compiled,
      XLA_DEV_PJRT(api_, Client_Compile, .client = client_, .program = &code,
                   .compile_options = options.data(), .compile_options_size = options.size()));
  const auto destroy = [this](PJRT_LoadedExecutable* loaded) {
    XLA_DEV_PJRT(api_, LoadedExecutable_Destroy, .executable = loaded).IgnoreError();
  };
  Executable executable{.handle = {compiled.executable, destroy},
                        .devices = program.devices(),
                        .compile_time = Now() - start};
  XLA_DEV_RETURN_IF_ERROR(DescribeExecutable(api_, program, executable));
  return executable;
}

absl::Status ApiClient::Execute(const Executable& executable, const Launch& launch) {
  PJRT_ExecuteOptions options{.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE,
                              .non_donatable_input_indices = launch.kept_parameters.data(),
                              .num_non_donatable_input_indices = launch.kept_parameters.size()};
  return XLA_DEV_PJRT(api_, LoadedExecutable_Execute, .executable = HandleOf(executable),
                      .options = &options, .argument_lists = launch.arguments.data(),
                      .num_devices = launch.arguments.size(),
                      .num_args = executable.signature.parameters.size(),
                      .output_lists = launch.results.data(),
                      .device_complete_events = launch.done.data())
      .status();
}

absl::StatusOr<Buffer> ApiClient::StartUpload(const Upload& upload) {
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto made,
      XLA_DEV_PJRT(api_, Client_BufferFromHostBuffer, .client = client_, .data = upload.data,
                   .type = PJRT_Buffer_Type(upload.type.element->api_number),
                   .dims = upload.type.dimensions.data(), .num_dims = upload.type.dimensions.size(),
                   .byte_strides = upload.byte_strides.data(),
                   .num_byte_strides = upload.byte_strides.size(),
                   .host_buffer_semantics = PJRT_HostBufferSemantics(upload.semantics),
                   .device = devices_[upload.device]));
  // This event is never awaited: with zero copy, it fires only when the buffer is freed.
  Destroy(made.done_with_host_buffer);
  return Buffer(made.buffer, {this});
}

absl::StatusOr<Event> ApiClient::StartDownload(PJRT_Buffer* buffer, Bytes to) {
  static std::byte nowhere;  // A null address would only ask for the size.
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto started,
      XLA_DEV_PJRT(api_, Buffer_ToHostBuffer, .src = buffer,
                   .dst = to.empty() ? &nowhere : to.data(), .dst_size = to.size()));
  return Event(started.event, {this});
}

absl::Status ApiClient::Await(PJRT_Event* event) {
  return XLA_DEV_PJRT(api_, Event_Await, .event = event).status();
}

absl::Status ApiClient::AwaitReady(PJRT_Buffer* buffer) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto ready,
                           XLA_DEV_PJRT(api_, Buffer_ReadyEvent, .buffer = buffer));
  return Await(Event(ready.event, {this}).get());
}

absl::StatusOr<Layout> ApiClient::OrderOf(PJRT_Buffer* buffer) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto found,
                           XLA_DEV_PJRT(api_, Buffer_GetMemoryLayout, .buffer = buffer));
  if (found.layout.type != PJRT_Buffer_MemoryLayout_Type_Tiled)
    return Unimplemented("the plug-in gives a layout as strides");
  const PJRT_Buffer_MemoryLayout_Tiled& tiled = found.layout.tiled;
  return Layout::Create({tiled.minor_to_major, tiled.minor_to_major + tiled.minor_to_major_size});
}

absl::StatusOr<uintptr_t> ApiClient::AddressOf(PJRT_Buffer* buffer) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto found,
                           XLA_DEV_PJRT(api_, Buffer_UnsafePointer, .buffer = buffer));
  return found.buffer_pointer;
}

absl::StatusOr<bool> ApiClient::IsDeleted(PJRT_Buffer* buffer) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto found,
                           XLA_DEV_PJRT(api_, Buffer_IsDeleted, .buffer = buffer));
  return found.is_deleted;
}

absl::StatusOr<Nanos> ApiClient::FailUpload(const ArrayType& type, std::string_view message,
                                            absl::FunctionRef<absl::Status(PJRT_Buffer*)> use) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto memory,
                           XLA_DEV_PJRT(api_, Device_DefaultMemory, .device = devices_.front()));
  PJRT_ShapeSpec shape{.struct_size = PJRT_ShapeSpec_STRUCT_SIZE,
                       .dims = type.dimensions.data(),
                       .num_dims = type.dimensions.size(),
                       .element_type = PJRT_Buffer_Type(type.element->api_number)};
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto created,
      XLA_DEV_PJRT(api_, Client_CreateBuffersForAsyncHostToDevice, .client = client_,
                   .shape_specs = &shape, .num_shape_specs = 1, .memory = memory.memory));
  PJRT_AsyncHostToDeviceTransferManager* const manager = created.transfer_manager;
  const absl::Cleanup destroy = [&] {
    XLA_DEV_PJRT(api_, AsyncHostToDeviceTransferManager_Destroy, .transfer_manager = manager)
        .IgnoreError();
  };
  XLA_DEV_ASSIGN_OR_RETURN(const auto pending,
                           XLA_DEV_PJRT(api_, AsyncHostToDeviceTransferManager_RetrieveBuffer,
                                        .transfer_manager = manager));
  const Buffer buffer(pending.buffer_out, {this});
  std::promise<void> used;
  const std::future<void> was_used = used.get_future();
  auto failed = std::async(std::launch::async, [&]() -> absl::StatusOr<Nanos> {
    // Long enough for a launch to have returned, or else to be waiting for this buffer.
    was_used.wait_for(std::chrono::milliseconds(2));
    const Nanos now = Now();
    XLA_DEV_RETURN_IF_ERROR(
        XLA_DEV_PJRT(api_, AsyncHostToDeviceTransferManager_SetBufferError,
                     .transfer_manager = manager, .error_code = PJRT_Error_Code_ABORTED,
                     .error_message = message.data(), .error_message_size = message.size())
            .status());
    return now;
  });
  const absl::Status status = use(buffer.get());
  used.set_value();
  XLA_DEV_ASSIGN_OR_RETURN(const Nanos failed_at, failed.get());
  XLA_DEV_RETURN_IF_ERROR(status);
  return failed_at;
}

void ApiClient::Destroy(PJRT_Buffer* buffer) {
  XLA_DEV_PJRT(api_, Buffer_Destroy, .buffer = buffer).IgnoreError();
}

void ApiClient::Destroy(PJRT_Event* event) {
  XLA_DEV_PJRT(api_, Event_Destroy, .event = event).IgnoreError();
}

}  // namespace xla_dev::pjrt
