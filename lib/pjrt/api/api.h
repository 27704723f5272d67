#pragma once

#include <pjrt_c_api.h>

#include "pjrt/client.h"
#include "xla_dev/base/status.h"

// Calls PJRT_<name> with these fields of its arguments set, and gives the arguments back, since the
// results are among them.
#define XLA_DEV_PJRT(api, name, ...)                 \
  (api).Call("PJRT_" #name, (api).table.PJRT_##name, \
             PJRT_##name##_Args{.struct_size = PJRT_##name##_Args_STRUCT_SIZE, __VA_ARGS__})

namespace xla_dev::pjrt {

// A plug-in's table of functions.
struct Api {
  // The library is never unloaded, because it has threads of its own.
  static absl::StatusOr<Api> Load(const std::string& path);

  template <typename Args>
  absl::StatusOr<Args> Call(const char* name, PJRT_Error* (*function)(Args*), Args args) const {
    if (function == nullptr) return Unimplemented("the plug-in lacks {}", name);
    if (PJRT_Error* const error = function(&args)) return Consume(error);
    return args;
  }

  absl::Status Consume(PJRT_Error* error) const;

  // Null if the plug-in lacks that extension.
  const PJRT_Extension_Base* FindExtension(PJRT_Extension_Type type) const;

  PJRT_Api table{};  // Functions that an older plug-in's table lacks are null.
};

Values ReadValues(const PJRT_NamedValue* values, size_t count);
// The results point into `values`, which must outlive them.
std::vector<PJRT_NamedValue> WriteValues(const Values& values);

}  // namespace xla_dev::pjrt
