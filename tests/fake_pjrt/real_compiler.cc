#include "tests/fake_pjrt/real_compiler.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string_view>

namespace xla_dev {
namespace {

void Require(const PJRT_Api& api, PJRT_Error* error) {
  if (error == nullptr) return;
  PJRT_Error_Message_Args said{PJRT_Error_Message_Args_STRUCT_SIZE, nullptr, error};
  api.PJRT_Error_Message(&said);
  std::fprintf(stderr, "F0101 00:00:00.000000       1 real_compiler.cc:1] %.*s\n",
               static_cast<int>(said.message_size), said.message);
  std::abort();
}

const PJRT_Api& OpenCudaPlugin() {
  void* const library = dlopen(std::getenv("FAKE_PJRT_CUDA"), RTLD_NOW | RTLD_LOCAL);
  const PJRT_Api& api = *reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  PJRT_Plugin_Initialize_Args initialize{PJRT_Plugin_Initialize_Args_STRUCT_SIZE};
  Require(api, api.PJRT_Plugin_Initialize(&initialize));
  return api;
}

PJRT_TopologyDescription* DescribeH100(const PJRT_Api& api) {
  std::ifstream file(std::getenv("FAKE_PJRT_H100"));
  const std::string card(std::istreambuf_iterator<char>(file), {});
  const auto option = [](std::string_view name, std::string_view text) {
    PJRT_NamedValue value{PJRT_NamedValue_STRUCT_SIZE, nullptr, name.data(), name.size(),
                          PJRT_NamedValue_kString};
    value.string_value = text.data();
    value.value_size = text.size();
    return value;
  };
  const PJRT_NamedValue options[] = {option("target_config", card), option("topology", "1x1x1")};
  PJRT_TopologyDescription_Create_Args create{PJRT_TopologyDescription_Create_Args_STRUCT_SIZE,
                                              nullptr,
                                              "h100",
                                              4,
                                              options,
                                              std::size(options)};
  Require(api, api.PJRT_TopologyDescription_Create(&create));
  return create.topology;
}

}  // namespace

std::string OptimisedModule(const PJRT_Api& api, PJRT_Executable* executable) {
  PJRT_Program program{PJRT_Program_STRUCT_SIZE};
  PJRT_Executable_OptimizedProgram_Args args{PJRT_Executable_OptimizedProgram_Args_STRUCT_SIZE,
                                             nullptr, executable, &program};
  Require(api, api.PJRT_Executable_OptimizedProgram(&args));
  std::string bytes(program.code_size, '\0');
  program.code = bytes.data();
  Require(api, api.PJRT_Executable_OptimizedProgram(&args));
  return bytes;
}

std::string CompileForH100(const PJRT_Client_Compile_Args& request) {
  static const PJRT_Api& api = OpenCudaPlugin();
  static PJRT_TopologyDescription* const kH100 = DescribeH100(api);
  PJRT_Compile_Args compile{
      PJRT_Compile_Args_STRUCT_SIZE, nullptr, kH100, request.program, request.compile_options,
      request.compile_options_size};
  Require(api, api.PJRT_Compile(&compile));
  return OptimisedModule(api, compile.executable);
}

}  // namespace xla_dev
