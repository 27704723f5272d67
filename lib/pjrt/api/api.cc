#include "pjrt/api/api.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace xla_dev::pjrt {
namespace {

// The oldest version of the C API that XLA itself accepts.
constexpr int kOldestMinorVersion = 29;

absl::StatusOr<const PJRT_Api*> FindTable(const std::string& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return InvalidArgument("it cannot be loaded: {}", dlerror());
  const auto get = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  if (get == nullptr) return InvalidArgument("it is no PJRT plug-in: it has no GetPjrtApi");
  const PJRT_Api* const table = get();
  if (table == nullptr) return InvalidArgument("it is no PJRT plug-in: GetPjrtApi gives nothing");
  return table;
}

void WriteValue(const Value& value, PJRT_NamedValue& named) {
  named.value_size = 1;
  if (const auto* flag = std::get_if<bool>(&value)) {
    named.type = PJRT_NamedValue_kBool;
    named.bool_value = *flag;
  } else if (const auto* whole = std::get_if<int64_t>(&value)) {
    named.type = PJRT_NamedValue_kInt64;
    named.int64_value = *whole;
  } else if (const auto* real = std::get_if<float>(&value)) {
    named.type = PJRT_NamedValue_kFloat;
    named.float_value = *real;
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    named.type = PJRT_NamedValue_kString;
    named.string_value = text->data();
    named.value_size = text->size();
  } else {
    const auto& list = std::get<std::vector<int64_t>>(value);
    named.type = PJRT_NamedValue_kInt64List;
    named.int64_array_value = list.data();
    named.value_size = list.size();
  }
}

Value ReadValue(const PJRT_NamedValue& named) {
  switch (named.type) {
    case PJRT_NamedValue_kBool:
      return named.bool_value;
    case PJRT_NamedValue_kInt64:
      return named.int64_value;
    case PJRT_NamedValue_kFloat:
      return named.float_value;
    case PJRT_NamedValue_kString:
      return std::string(named.string_value, named.value_size);
    case PJRT_NamedValue_kInt64List:
      return std::vector(named.int64_array_value, named.int64_array_value + named.value_size);
  }
  return std::string();
}

}  // namespace

absl::StatusOr<Api> Api::Load(const std::string& path) {
  XLA_DEV_ASSIGN_OR_RETURN(const PJRT_Api* const table, FindTable(path));
  Api api;
  std::memcpy(&api.table, table, std::min(table->struct_size, sizeof(PJRT_Api)));
  const PJRT_Api_Version& version = api.table.pjrt_api_version;
  if (version.major_version != PJRT_API_MAJOR || version.minor_version < kOldestMinorVersion) {
    return Unavailable(
        "it has version {}.{} of the PJRT C API, and xla-dev needs {}.{} or a later {}.x",
        version.major_version, version.minor_version, PJRT_API_MAJOR, kOldestMinorVersion,
        PJRT_API_MAJOR);
  }
  if (api.table.PJRT_Error_Destroy == nullptr || api.table.PJRT_Error_Message == nullptr ||
      api.table.PJRT_Error_GetCode == nullptr) {
    return Unavailable("it lacks the functions that read an error");
  }
  static std::set<const PJRT_Api*> initialised;
  if (initialised.insert(table).second)
    XLA_DEV_RETURN_IF_ERROR(XLA_DEV_PJRT(api, Plugin_Initialize).status());
  return api;
}

absl::Status Api::Consume(PJRT_Error* error) const {
  PJRT_Error_Message_Args message{PJRT_Error_Message_Args_STRUCT_SIZE, nullptr, error};
  table.PJRT_Error_Message(&message);
  PJRT_Error_GetCode_Args code{PJRT_Error_GetCode_Args_STRUCT_SIZE, nullptr, error};
  table.PJRT_Error_GetCode(&code);
  absl::Status status(
      code.code == PJRT_Error_Code_OK ? absl::StatusCode::kUnknown : absl::StatusCode(code.code),
      std::string(message.message, message.message_size));
  PJRT_Error_Destroy_Args destroy{PJRT_Error_Destroy_Args_STRUCT_SIZE, nullptr, error};
  table.PJRT_Error_Destroy(&destroy);
  return status;
}

const PJRT_Extension_Base* Api::FindExtension(PJRT_Extension_Type type) const {
  const PJRT_Extension_Base* extension = table.extension_start;
  while (extension != nullptr && extension->type != type) extension = extension->next;
  return extension;
}

Values ReadValues(const PJRT_NamedValue* values, size_t count) {
  Values read;
  for (const PJRT_NamedValue& named : std::span(values, count))
    read[std::string(named.name, named.name_size)] = ReadValue(named);
  return read;
}

std::vector<PJRT_NamedValue> WriteValues(const Values& values) {
  std::vector<PJRT_NamedValue> written;
  for (const auto& [name, value] : values) {
    written.push_back({PJRT_NamedValue_STRUCT_SIZE, nullptr, name.data(), name.size()});
    WriteValue(value, written.back());
  }
  return written;
}

}  // namespace xla_dev::pjrt
