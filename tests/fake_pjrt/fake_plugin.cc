// XLA's CPU plug-in with the faults that FAKE_PJRT names, separated by commas.
// docs/internals/fakes.md lists them. Those of a program strike only one whose module is called
// `victim`.
// With `gpu_ways` it also blocks where XLA's GPU client does, and counts work as that does.

#include <dlfcn.h>
#include <pjrt_c_api.h>
#include <unistd.h>
#include <xla.pb.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "pjrt/api/profiler_api.h"
#include "tests/fake_pjrt/real_compiler.h"

namespace {

using xla_dev::pjrt::ProfilerApi;

PJRT_Api real;
PJRT_Api fake;
std::set<PJRT_LoadedExecutable*> victims;
std::set<PJRT_LoadedExecutable*> with_open_loops;
PJRT_Buffer* pending = nullptr;  // The latest buffer whose upload was yet to come.
int victim_runs = 0;
bool victim_ran_last = false;

bool Has(const std::string& fault) {
  const char* const faults = std::getenv("FAKE_PJRT");
  return faults != nullptr &&
         ("," + std::string(faults) + ",").find("," + fault + ",") != std::string::npos;
}

[[noreturn]] void Hang() {
  while (true) pause();
}

[[noreturn]] void Abort() {
  std::fputs("F0101 00:00:00.000000       1 fake.cc:1] Check failed: planted\n    @ 0x1 frame\n",
             stderr);
  std::abort();
}

void Log(std::string_view name, const std::string& value) {
  if (const char* const log = std::getenv("FAKE_PJRT_OPTIONS"))
    std::ofstream(log, std::ios::app) << name << '=' << value << '\n';
}

std::string Spell(const PJRT_NamedValue& option) {
  switch (option.type) {
    case PJRT_NamedValue_kBool:
      return option.bool_value ? "1" : "0";
    case PJRT_NamedValue_kInt64List:
      return std::to_string(option.int64_array_value[0]);
    case PJRT_NamedValue_kFloat:
      return std::to_string(option.float_value);
    case PJRT_NamedValue_kString:
      return {option.string_value, option.value_size};
    default:
      return std::to_string(option.int64_value);
  }
}

PJRT_Error* CreateClient(PJRT_Client_Create_Args* args) {
  for (const PJRT_NamedValue& option : std::span(args->create_options, args->num_options))
    Log({option.name, option.name_size}, Spell(option));
  if (const char* const library = std::getenv("MOSAIC_GPU_RUNTIME_LIB_PATH"))
    Log("mosaic", library);
  return real.PJRT_Client_Create(args);
}

// The real plug-in's optimised module, as a dump's HloProto wraps it.
std::string OptimisedModule(PJRT_LoadedExecutable* loaded) {
  PJRT_LoadedExecutable_GetExecutable_Args get{PJRT_LoadedExecutable_GetExecutable_Args_STRUCT_SIZE,
                                               nullptr, loaded};
  real.PJRT_LoadedExecutable_GetExecutable(&get);
  return xla_dev::OptimisedModule(real, get.executable);
}

bool HasLoopOfUnknownLength(const std::string& wrapped_module) {
  xla_dev::wire::WrappedModule wrapped;
  xla_dev::wire::Module module;
  if (!wrapped.ParseFromString(wrapped_module) || !module.ParseFromString(wrapped.module()))
    Abort();
  const bool knows_a_length = wrapped_module.find("known_trip_count") != std::string::npos;
  return !knows_a_length && std::ranges::any_of(module.computations(), [](const auto& computation) {
    return std::ranges::any_of(computation.instructions(),
                               [](const auto& one) { return one.opcode() == "while"; });
  });
}

void LogEffort(std::string_view serialised) {
  xla_dev::wire::CompileOptions options;
  if (!options.ParseFromString(std::string(serialised))) Abort();
  Log("effort", std::to_string(options.build().optimization_level()) + "/" +
                    std::to_string(options.build().memory_fitting_level()));
}

PJRT_Error* Compile(PJRT_Client_Compile_Args* args) {
  const std::string_view code(args->program->code, args->program->code_size);
  const std::string_view options(args->compile_options, args->compile_options_size);
  const bool is_victim =
      Has("all_programs") ||
      ((code.find("@victim") != code.npos || code.find("@jit_builtin_step") != code.npos) &&
       (!Has("only_fast_math") || options.find("fast_math") != options.npos));
  if (is_victim && Has("abort_on_compile")) Abort();
  if (Has("logs_effort")) LogEffort(options);
  if (Has("h100"))
    Log("h100_loops", HasLoopOfUnknownLength(xla_dev::CompileForH100(*args)) ? "open" : "counted");
  PJRT_Error* const error = real.PJRT_Client_Compile(args);
  if (error != nullptr) return error;
  // The address may have been another's.
  victims.erase(args->executable);
  with_open_loops.erase(args->executable);
  if (is_victim) victims.insert(args->executable);
  if (Has("gpu_ways") && HasLoopOfUnknownLength(OptimisedModule(args->executable)))
    with_open_loops.insert(args->executable);
  return nullptr;
}

void WaitFor(PJRT_Buffer* buffer) {
  PJRT_Buffer_ReadyEvent_Args ready{PJRT_Buffer_ReadyEvent_Args_STRUCT_SIZE, nullptr, buffer};
  real.PJRT_Buffer_ReadyEvent(&ready);
  PJRT_Event_Await_Args await{PJRT_Event_Await_Args_STRUCT_SIZE, nullptr, ready.event};
  real.PJRT_Event_Await(&await);
  PJRT_Event_Destroy_Args destroy{PJRT_Event_Destroy_Args_STRUCT_SIZE, nullptr, ready.event};
  real.PJRT_Event_Destroy(&destroy);
}

PJRT_Error* RetrievePending(PJRT_AsyncHostToDeviceTransferManager_RetrieveBuffer_Args* args) {
  PJRT_Error* const error = real.PJRT_AsyncHostToDeviceTransferManager_RetrieveBuffer(args);
  pending = args->buffer_out;
  return error;
}

int DeviceOf(PJRT_Buffer* buffer) {
  PJRT_Buffer_Device_Args device{PJRT_Buffer_Device_Args_STRUCT_SIZE, nullptr, buffer};
  real.PJRT_Buffer_Device(&device);
  PJRT_Device_LocalHardwareId_Args id{PJRT_Device_LocalHardwareId_Args_STRUCT_SIZE, nullptr,
                                      device.device};
  real.PJRT_Device_LocalHardwareId(&id);
  return id.local_hardware_id;
}

// The faults that end in @N strike the first result of a step on device N.
void StrikeDevice(PJRT_Buffer* result, std::chrono::steady_clock::time_point launched) {
  const std::string here = "@" + std::to_string(DeviceOf(result));
  if (Has("hang" + here)) Hang();
  if (Has("slow" + here)) {
    WaitFor(result);
    const auto until = launched + (std::chrono::steady_clock::now() - launched) * 6 / 5;
    while (std::chrono::steady_clock::now() < until) continue;
  }
  if (!Has("wrong" + here) && !(Has("flip" + here) && victim_runs % 1000 == 117)) return;
  WaitFor(result);
  PJRT_Buffer_UnsafePointer_Args memory{PJRT_Buffer_UnsafePointer_Args_STRUCT_SIZE, nullptr,
                                        result};
  real.PJRT_Buffer_UnsafePointer(&memory);
  *std::bit_cast<unsigned char*>(memory.buffer_pointer) ^= 1;
}

PJRT_Error* NameAsCuda(PJRT_Client_PlatformName_Args* args) {
  args->platform_name = "cuda";
  args->platform_name_size = 4;
  return nullptr;
}

PJRT_Error* Execute(PJRT_LoadedExecutable_Execute_Args* args) {
  const auto launched = std::chrono::steady_clock::now();
  victim_ran_last = victims.contains(args->executable);
  if (victim_ran_last) ++victim_runs;
  if (victim_ran_last && Has("hang")) Hang();
  if (victim_ran_last && victim_runs > 3 && Has("abort_later")) Abort();
  if (Has("donates_what_is_kept")) args->options->num_non_donatable_input_indices = 0;
  if (Has("gpu_ways") && args->num_args > 0 && args->argument_lists[0][0] == pending)
    WaitFor(pending);
  PJRT_Error* const error = real.PJRT_LoadedExecutable_Execute(args);
  if (error == nullptr && with_open_loops.contains(args->executable))
    WaitFor(args->output_lists[0][0]);
  for (size_t i = 0; error == nullptr && victim_ran_last && i < args->num_devices; ++i)
    StrikeDevice(args->output_lists[i][0], launched);
  return error;
}

// A GPU's products become calls to cuBLAS. Its cost analysis then leaves them out.
PJRT_Error* DescribeAsGpu(PJRT_Executable_OptimizedProgram_Args* args) {
  xla_dev::wire::WrappedModule wrapped;
  xla_dev::wire::Module module;
  if (!wrapped.ParseFromString(xla_dev::OptimisedModule(real, args->executable)) ||
      !module.ParseFromString(wrapped.module()))
    Abort();
  for (auto& computation : *module.mutable_computations()) {
    for (auto& instruction : *computation.mutable_instructions()) {
      if (instruction.opcode() == "dot") instruction.set_opcode("custom-call");
    }
  }
  wrapped.set_module(module.SerializeAsString());
  const std::string bytes = wrapped.SerializeAsString();
  PJRT_Program& program = *args->program;
  if (program.code != nullptr) std::ranges::copy(bytes, program.code);
  program.code_size = bytes.size();
  program.format = "hlo_with_config";
  program.format_size = std::strlen(program.format);
  return nullptr;
}

PJRT_Error* Download(PJRT_Buffer_ToHostBuffer_Args* args) {
  PJRT_Error* const error = real.PJRT_Buffer_ToHostBuffer(args);
  PJRT_Buffer_ElementType_Args type{PJRT_Buffer_ElementType_Args_STRUCT_SIZE, nullptr, args->src};
  real.PJRT_Buffer_ElementType(&type);
  if (error == nullptr && Has("short_f64") && type.type == PJRT_Buffer_Type_F64) {
    PJRT_Event_Await_Args await{PJRT_Event_Await_Args_STRUCT_SIZE, nullptr, args->event};
    real.PJRT_Event_Await(&await);
    for (uint64_t& bits : std::span(static_cast<uint64_t*>(args->dst), args->dst_size / 8))
      bits &= ~uint64_t{31};
  }
  const bool spoils = Has("wrong") || Has("erratic") || (Has("wrong_later") && victim_runs > 3);
  if (error != nullptr || !(victim_ran_last || Has("all_downloads")) || !spoils ||
      args->dst_size < 4)
    return error;
  PJRT_Event_Await_Args await{PJRT_Event_Await_Args_STRUCT_SIZE, nullptr, args->event};
  real.PJRT_Event_Await(&await);
  // The top byte of a 32-bit number.
  static_cast<unsigned char*>(args->dst)[3] ^= Has("erratic") ? 0x80 + victim_runs % 4 : 0x80;
  return nullptr;
}

PJRT_Error* Await(PJRT_Event_Await_Args* args) {
  PJRT_Error* const error = real.PJRT_Event_Await(args);
  return Has("swallows_errors") ? nullptr : error;
}

// As a GPU's: a loop with a fusion inside it, a copy, and an event of the host that is no
// operation.
std::string MakeProfile() {
  xla_dev::wire::Profile profile;
  const auto add_name = [](xla_dev::wire::Profile::Name* entry, int id, const char* name) {
    entry->set_id(id);
    entry->mutable_value()->set_name(name);
  };
  const auto add_event = [](xla_dev::wire::Profile::Line& line, int64_t start_us,
                            int64_t length_us) {
    xla_dev::wire::Profile::Event* const event = line.add_events();
    event->set_name_id(1);
    event->set_offset_ps(start_us * 1'000'000);
    event->set_duration_ps(length_us * 1'000'000);
    return event;
  };
  xla_dev::wire::Profile::Plane& host = *profile.add_planes();
  host.set_name("/host:CPU");
  add_name(host.add_event_names(), 1, "bookkeeping");
  add_event(*host.add_lines(), 0, 1000);

  xla_dev::wire::Profile::Plane& device = *profile.add_planes();
  device.set_name("/device:GPU:0");
  add_name(device.add_event_names(), 1, "MemcpyH2D");
  add_name(device.add_stat_names(), 1, "hlo_op");
  add_name(device.add_stat_names(), 2, "fusion.7");
  xla_dev::wire::Profile::Line& line = *device.add_lines();
  line.set_start_ns(5000);
  add_event(line, 0, 10);
  xla_dev::wire::Profile::Stat* stat = add_event(line, 20, 100)->add_stats();
  stat->set_name_id(1);
  stat->set_text("while.3");
  stat = add_event(line, 30, 40)->add_stats();
  stat->set_name_id(1);
  stat->set_text_id(2);
  for (const int id : {2, 3}) {  // Two kernels of a CUDA graph, which share its label.
    add_name(device.add_event_names(), id, id == 2 ? "loop_add_fusion" : "gemm_fusion");
    xla_dev::wire::Profile::Event* const kernel = add_event(line, int64_t{100} * id, 50);
    kernel->set_name_id(id);
    stat = kernel->add_stats();
    stat->set_name_id(1);
    stat->set_text("command_buffer_1");
  }
  return profile.SerializeAsString();
}

ProfilerApi::Error* Collect(ProfilerApi::Args* args) {
  static const std::string kProfile = Has("garbled_profile") ? "\xff\xff" : MakeProfile();
  args->collected = kProfile.c_str();
  args->collected_size = kProfile.size() + 1;
  return nullptr;
}

void AddProfiler() {
  constexpr auto kNothing = [](auto*) -> ProfilerApi::Error* { return nullptr; };
  static const ProfilerApi kApi = {.struct_size = sizeof(ProfilerApi),
                                   .create = kNothing,
                                   .destroy = kNothing,
                                   .start = kNothing,
                                   .stop = kNothing,
                                   .collect = Collect};
  static xla_dev::pjrt::ProfilerExtension extension = {
      {sizeof(extension), PJRT_Extension_Type_Profiler, real.extension_start}, &kApi};
  fake.extension_start = &extension.base;
}

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {
  void* const library = dlopen(XLA_DEV_CPU_PLUGIN, RTLD_NOW | RTLD_LOCAL);
  fake = real = *reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  fake.PJRT_Client_Create = CreateClient;
  fake.PJRT_Client_Compile = Compile;
  fake.PJRT_LoadedExecutable_Execute = Execute;
  fake.PJRT_Buffer_ToHostBuffer = Download;
  fake.PJRT_Event_Await = Await;
  fake.PJRT_AsyncHostToDeviceTransferManager_RetrieveBuffer = RetrievePending;
  if (Has("gpu_ways")) fake.PJRT_Executable_OptimizedProgram = DescribeAsGpu;
  if (Has("profiler")) AddProfiler();
  if (Has("named_cuda")) fake.PJRT_Client_PlatformName = NameAsCuda;
  if (Has("null_function")) fake.PJRT_Client_DmaMap = nullptr;
  if (Has("next_major")) fake.pjrt_api_version.major_version = 1;
  if (Has("ancient")) fake.pjrt_api_version.minor_version = 20;
  if (Has("old")) {
    fake.pjrt_api_version.minor_version = 40;
    fake.struct_size = offsetof(PJRT_Api, PJRT_Executable_GetCompiledMemoryStats);
    // Past its end lies whatever the linker put there.
    std::memset(&fake.PJRT_Executable_GetCompiledMemoryStats, 0x77,
                sizeof(fake) - fake.struct_size);
  }
  return &fake;
}
