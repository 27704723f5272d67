#include <algorithm>
#include <array>
#include <cstddef>
#include <set>

#include "pjrt/api/api_client.h"
#include "pjrt/formats/formats.h"

namespace xla_dev::pjrt {
namespace {

absl::Status Holds(bool condition, std::string_view otherwise) {
  return condition ? absl::OkStatus() : FailedPrecondition("{}", otherwise);
}

absl::Status Refuses(std::string_view what, absl::StatusCode code, const absl::Status& answer) {
  if (answer.code() == code) return absl::OkStatus();
  return FailedPrecondition("{} gives {}, and not {}", what,
                            absl::StatusCodeToString(answer.code()),
                            absl::StatusCodeToString(code));
}

absl::Status CheckVersion(const Api& api) {
  const PJRT_Api& table = api.table;
  XLA_DEV_RETURN_IF_ERROR(Holds(table.pjrt_api_version.struct_size >= PJRT_Api_Version_STRUCT_SIZE,
                                "its version does not lie where the table has it"));
  if (table.pjrt_api_version.minor_version >= PJRT_API_MINOR && table.struct_size < sizeof(table)) {
    return FailedPrecondition("its table of functions has {} bytes, and that version's has {}",
                              table.struct_size, sizeof(table));
  }
  // A function that a plug-in does not implement must return an error, and must not be null.
  const auto* const words = reinterpret_cast<void* const*>(&table);
  for (size_t at = offsetof(PJRT_Api, PJRT_Error_Destroy);
       at < std::min(table.struct_size, sizeof(table)); at += sizeof(void*)) {
    if (words[at / sizeof(void*)] == nullptr)
      return FailedPrecondition("the function at byte {} of its table is null", at);
  }
  return absl::OkStatus();
}

absl::Status CheckAttributes(const Api& api) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto listed, XLA_DEV_PJRT(api, Plugin_Attributes));
  const Values values = ReadValues(listed.attributes, listed.num_attributes);
  XLA_DEV_RETURN_IF_ERROR(
      Holds(values.size() == listed.num_attributes, "two of its attributes have one name"));
  for (const char* name :
       {"xla_version", "stablehlo_current_version", "stablehlo_minimum_version"}) {
    if (!values.contains(name)) return FailedPrecondition("it lacks the attribute {}", name);
  }
  return absl::OkStatus();
}

absl::Status CheckDevice(const Api& api, PJRT_Client* client, PJRT_Device* device) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto all, XLA_DEV_PJRT(api, Client_Devices, .client = client));
  XLA_DEV_RETURN_IF_ERROR(
      Holds(std::ranges::count(std::span(all.devices, all.num_devices), device) == 1,
            "an addressable device is not in the list of all devices"));
  XLA_DEV_ASSIGN_OR_RETURN(const int id, IdOf(api, device));
  XLA_DEV_ASSIGN_OR_RETURN(const auto by_id,
                           XLA_DEV_PJRT(api, Client_LookupDevice, .client = client, .id = id));
  XLA_DEV_RETURN_IF_ERROR(Holds(by_id.device == device, "a device's id finds another device"));
  XLA_DEV_ASSIGN_OR_RETURN(const auto hardware,
                           XLA_DEV_PJRT(api, Device_LocalHardwareId, .device = device));
  XLA_DEV_ASSIGN_OR_RETURN(const auto by_hardware,
                           XLA_DEV_PJRT(api, Client_LookupAddressableDevice, .client = client,
                                        .local_hardware_id = hardware.local_hardware_id));
  XLA_DEV_RETURN_IF_ERROR(Holds(by_hardware.addressable_device == device,
                                "a device's hardware id finds another device"));

  XLA_DEV_ASSIGN_OR_RETURN(const auto usual,
                           XLA_DEV_PJRT(api, Device_DefaultMemory, .device = device));
  XLA_DEV_ASSIGN_OR_RETURN(const auto listed,
                           XLA_DEV_PJRT(api, Device_AddressableMemories, .device = device));
  const std::span memories(listed.memories, listed.num_memories);
  for (PJRT_Memory* const memory : memories) {
    XLA_DEV_ASSIGN_OR_RETURN(const auto kind, XLA_DEV_PJRT(api, Memory_Kind, .memory = memory));
    XLA_DEV_RETURN_IF_ERROR(Holds(kind.kind_size > 0, "a memory has no kind"));
  }
  return Holds(std::ranges::count(memories, usual.memory) == 1,
               "a device's default memory is not one of its memories");
}

absl::Status CheckDevices(const ApiClient& client) {
  const Api& api = client.api();
  XLA_DEV_RETURN_IF_ERROR(
      Holds(!client.description().platform.empty(), "its platform has no name"));
  XLA_DEV_ASSIGN_OR_RETURN(const auto process,
                           XLA_DEV_PJRT(api, Client_ProcessIndex, .client = client.handle()));
  XLA_DEV_RETURN_IF_ERROR(Holds(process.process_index == 0, "its only process is not number 0"));
  XLA_DEV_ASSIGN_OR_RETURN(const auto found,
                           XLA_DEV_PJRT(api, Client_AddressableDevices, .client = client.handle()));
  for (PJRT_Device* device : std::span(found.addressable_devices, found.num_addressable_devices))
    XLA_DEV_RETURN_IF_ERROR(CheckDevice(api, client.handle(), device));

  std::vector<int> ids(found.num_addressable_devices, -1);
  XLA_DEV_RETURN_IF_ERROR(
      XLA_DEV_PJRT(api, Client_DefaultDeviceAssignment, .client = client.handle(),
                   .num_replicas = static_cast<int>(ids.size()), .num_partitions = 1,
                   .default_assignment_size = ids.size(), .default_assignment = ids.data())
          .status());
  const std::set<int> assigned(ids.begin(), ids.end());
  return Holds(assigned.size() == ids.size() && !assigned.contains(-1),
               "its default assignment does not give each replica a device of its own");
}

constexpr std::array<float, 4> kFourFloats = {1, -2, 3.5, 0x1p-20};

absl::StatusOr<Buffer> UploadFourFloats(Client& client) {
  XLA_DEV_ASSIGN_OR_RETURN(Buffer buffer,
                           client.StartUpload({{&ElementNamed("f32"), {4}}, kFourFloats.data()}));
  XLA_DEV_RETURN_IF_ERROR(client.AwaitReady(buffer.get()));
  return buffer;
}

absl::Status CheckBuffers(ApiClient& client) {
  const Api& api = client.api();
  XLA_DEV_ASSIGN_OR_RETURN(const Buffer owned, UploadFourFloats(client));
  PJRT_Buffer* const buffer = owned.get();
  XLA_DEV_ASSIGN_OR_RETURN(const auto size,
                           XLA_DEV_PJRT(api, Buffer_OnDeviceSizeInBytes, .buffer = buffer));
  XLA_DEV_RETURN_IF_ERROR(Holds(size.on_device_size_in_bytes >= sizeof(kFourFloats),
                                "a buffer is smaller than its array"));
  XLA_DEV_ASSIGN_OR_RETURN(const uintptr_t address, client.AddressOf(buffer));
  XLA_DEV_RETURN_IF_ERROR(Holds(address != 0, "a buffer has no address"));

  std::array<float, 4> back{};
  XLA_DEV_ASSIGN_OR_RETURN(const Event done,
                           client.StartDownload(buffer, std::as_writable_bytes(std::span(back))));
  XLA_DEV_RETURN_IF_ERROR(client.Await(done.get()));
  XLA_DEV_RETURN_IF_ERROR(Holds(back == kFourFloats, "a download differs from what was uploaded"));

  XLA_DEV_RETURN_IF_ERROR(
      XLA_DEV_PJRT(api, Buffer_IncreaseExternalReferenceCount, .buffer = buffer).status());
  XLA_DEV_RETURN_IF_ERROR(
      XLA_DEV_PJRT(api, Buffer_DecreaseExternalReferenceCount, .buffer = buffer).status());
  XLA_DEV_ASSIGN_OR_RETURN(const bool early, client.IsDeleted(buffer));
  XLA_DEV_RETURN_IF_ERROR(XLA_DEV_PJRT(api, Buffer_Delete, .buffer = buffer).status());
  XLA_DEV_ASSIGN_OR_RETURN(const bool deleted, client.IsDeleted(buffer));
  return Holds(!early && deleted, "a buffer is wrong about whether it has been deleted");
}

absl::Status CompileRaw(const ApiClient& client, std::string_view format,
                        std::string_view options) {
  std::string code = NegationInHlo().code;
  const PJRT_Program program{
      PJRT_Program_STRUCT_SIZE, nullptr, code.data(), code.size(), format.data(), format.size()};
  return XLA_DEV_PJRT(client.api(), Client_Compile, .client = client.handle(), .program = &program,
                      .compile_options = options.data(), .compile_options_size = options.size())
      .status();
}

absl::Status CheckRefusals(ApiClient& client, int device_id) {
  using enum absl::StatusCode;
  const Api& api = client.api();
  XLA_DEV_RETURN_IF_ERROR(Refuses(
      "an unknown device id", kInvalidArgument,
      XLA_DEV_PJRT(api, Client_LookupDevice, .client = client.handle(), .id = INT32_MAX).status()));
  XLA_DEV_RETURN_IF_ERROR(Refuses("compiling with garbled options", kInvalidArgument,
                                  CompileRaw(client, "hlo", "not a proto")));
  XLA_DEV_RETURN_IF_ERROR(
      Refuses("compiling an unknown format", kInvalidArgument,
              CompileRaw(client, "unknown", *WriteCompileOptions({}, {}, {&device_id, 1}))));
  XLA_DEV_ASSIGN_OR_RETURN(const Buffer buffer, UploadFourFloats(client));
  XLA_DEV_RETURN_IF_ERROR(Refuses(
      "releasing an external reference that was never taken", kInvalidArgument,
      XLA_DEV_PJRT(api, Buffer_DecreaseExternalReferenceCount, .buffer = buffer.get()).status()));
  int unused = 0;
  return Refuses("too small an array for the default assignment", kFailedPrecondition,
                 XLA_DEV_PJRT(api, Client_DefaultDeviceAssignment, .client = client.handle(),
                              .num_replicas = 1, .num_partitions = 1, .default_assignment = &unused)
                     .status());
}

}  // namespace

absl::Status ApiClient::Check(Contract contract) {
  switch (contract) {
    case Contract::kVersion:
      return CheckVersion(api_);
    case Contract::kAttributes:
      return CheckAttributes(api_);
    case Contract::kDevices:
      return CheckDevices(*this);
    case Contract::kBuffers:
      return CheckBuffers(*this);
    case Contract::kRefusals:
      return CheckRefusals(*this, device_ids_.front());
  }
  return Internal("no such part of the contract");
}

}  // namespace xla_dev::pjrt
