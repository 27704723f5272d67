#pragma once

#include <pjrt_c_api.h>

// The layout of the profiler extension, whose header does not come with the C API's.
namespace xla_dev::pjrt {

struct ProfilerApi {
  struct Error;
  struct ErrorArgs {
    size_t struct_size = sizeof(ErrorArgs);
    void* reserved = nullptr;
    Error* error = nullptr;
    const char* message = nullptr;
    size_t message_size = 0;
  };
  struct CreateArgs {
    size_t struct_size = sizeof(CreateArgs);
    const char* options = nullptr;
    size_t options_size = 0;
    void* profiler = nullptr;
  };
  struct Args {
    size_t struct_size = sizeof(Args);
    void* profiler = nullptr;
    const char* collected = nullptr;  // Owned by the profiler. A zero byte follows the data.
    size_t collected_size = 0;
  };

  size_t struct_size;
  void* reserved;
  void (*destroy_error)(ErrorArgs*);
  void (*error_message)(ErrorArgs*);
  void* error_code;
  Error* (*create)(CreateArgs*);
  Error* (*destroy)(Args*);
  Error* (*start)(Args*);
  Error* (*stop)(Args*);
  Error* (*collect)(Args*);
};

struct ProfilerExtension {
  PJRT_Extension_Base base;
  const ProfilerApi* api;
};

}  // namespace xla_dev::pjrt
