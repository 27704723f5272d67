#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>

#include "pjrt/api/api_client.h"
#include "pjrt/formats/formats.h"
#include "xla_dev/base/text.h"

namespace xla_dev::pjrt {
namespace {

template <typename T>
T ValueOrEmpty(const Values& values, const std::string& name) {
  const auto found = values.find(name);
  const T* const value = found == values.end() ? nullptr : std::get_if<T>(&found->second);
  return value == nullptr ? T() : *value;
}

// The C API has no other call that gives the parameters' shapes.
absl::StatusOr<std::string> OptimisedModule(const Api& api, PJRT_Executable* executable) {
  PJRT_Program program{.struct_size = PJRT_Program_STRUCT_SIZE};
  const auto ask = [&] {
    return XLA_DEV_PJRT(api, Executable_OptimizedProgram, .executable = executable,
                        .program = &program)
        .status();
  };
  XLA_DEV_RETURN_IF_ERROR(ask());
  std::string module(program.code_size, '\0');
  program.code = module.data();
  XLA_DEV_RETURN_IF_ERROR(ask());
  return module;
}

Costs ReadCosts(const Api& api, PJRT_Executable* executable, int devices) {
  Costs costs;
  if (const auto analysis = XLA_DEV_PJRT(api, Executable_GetCostAnalysis, .executable = executable);
      analysis.ok()) {
    const Values values = ReadValues(analysis->properties, analysis->num_properties);
    // XLA gives a negative count where it does not know.
    costs.flops = devices * double{std::max(ValueOrEmpty<float>(values, "flops"), 0.0F)};
    costs.bytes = devices * double{std::max(ValueOrEmpty<float>(values, "bytes accessed"), 0.0F)};
  }
  if (const auto sizes =
          XLA_DEV_PJRT(api, Executable_GetCompiledMemoryStats, .executable = executable);
      sizes.ok()) {
    costs.memory = sizes->argument_size_in_bytes + sizes->output_size_in_bytes -
                   sizes->alias_size_in_bytes + sizes->temp_size_in_bytes;
  }
  return costs;
}

}  // namespace

absl::StatusOr<XlaDescription> DescribePlugin(const Api& api, PJRT_Client* client) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto name,
                           XLA_DEV_PJRT(api, Client_PlatformName, .client = client));
  XLA_DEV_ASSIGN_OR_RETURN(const auto version,
                           XLA_DEV_PJRT(api, Client_PlatformVersion, .client = client));
  const auto listed = XLA_DEV_PJRT(api, Plugin_Attributes);
  const Values attributes =
      listed.ok() ? ReadValues(listed->attributes, listed->num_attributes) : Values();
  return XlaDescription{
      .platform = Printable({name.platform_name, name.platform_name_size}),
      .platform_version = Printable({version.platform_version, version.platform_version_size}),
      .api_version = fmt::format("{}.{}", api.table.pjrt_api_version.major_version,
                                 api.table.pjrt_api_version.minor_version),
      .stablehlo_version = absl::StrJoin(
          ValueOrEmpty<std::vector<int64_t>>(attributes, "stablehlo_current_version"), "."),
      .has_profiler = api.FindExtension(PJRT_Extension_Type_Profiler) != nullptr};
}

absl::StatusOr<int> IdOf(const Api& api, PJRT_Device* device) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto found,
                           XLA_DEV_PJRT(api, Device_GetDescription, .device = device));
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto id,
      XLA_DEV_PJRT(api, DeviceDescription_Id, .device_description = found.device_description));
  return id.id;
}

absl::StatusOr<DeviceDescription> DescribeDevice(const Api& api, PJRT_Device* device,
                                                 const XlaDescription& plugin) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto found,
                           XLA_DEV_PJRT(api, Device_GetDescription, .device = device));
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto kind,
      XLA_DEV_PJRT(api, DeviceDescription_Kind, .device_description = found.device_description));
  DeviceDescription described{.name = Printable({kind.device_kind, kind.device_kind_size}),
                              .driver = "PJRT " + plugin.api_version,
                              .runs_on_host = plugin.platform == "cpu"};
  if (described.runs_on_host) {
    DescribeHostDevice(described);
  } else if (const auto memory = XLA_DEV_PJRT(api, Device_MemoryStats, .device = device);
             memory.ok() && memory->bytes_limit_is_set) {
    described.total_memory = memory->bytes_limit;
    described.free_memory = memory->bytes_limit - memory->bytes_in_use;
  }
  return described;
}

absl::Status DescribeExecutable(const Api& api, const Program& program, Executable& executable) {
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto found,
      XLA_DEV_PJRT(api, LoadedExecutable_GetExecutable, .loaded_executable = HandleOf(executable)));
  const absl::Cleanup destroy = [&] {
    XLA_DEV_PJRT(api, Executable_Destroy, .executable = found.executable).IgnoreError();
  };
  XLA_DEV_ASSIGN_OR_RETURN(const std::string module, OptimisedModule(api, found.executable));
  XLA_DEV_ASSIGN_OR_RETURN(executable.signature, ReadSignature(module, program));
  executable.costs = ReadCosts(api, found.executable, executable.devices);

  // A launch fills in as many results and events as the plug-in counts, so our counts must agree.
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto results, XLA_DEV_PJRT(api, Executable_NumOutputs, .executable = found.executable));
  XLA_DEV_ASSIGN_OR_RETURN(
      const auto devices,
      XLA_DEV_PJRT(api, LoadedExecutable_AddressableDevices, .executable = HandleOf(executable)));
  if (results.num_outputs == executable.signature.results.size() &&
      std::cmp_equal(devices.num_addressable_devices, executable.devices)) {
    return absl::OkStatus();
  }
  return Internal("the plug-in compiled it for {} results on {} devices, and not for {} on {}",
                  results.num_outputs, devices.num_addressable_devices,
                  executable.signature.results.size(), executable.devices);
}

}  // namespace xla_dev::pjrt
