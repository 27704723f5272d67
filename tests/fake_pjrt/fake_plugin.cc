// XLA's CPU plug-in with the faults that FAKE_PJRT names, separated by commas. docs/testing.md
// lists them. Those of a program strike only one whose module is called `victim`.

#include <dlfcn.h>
#include <pjrt_c_api.h>
#include <unistd.h>
#include <xla.pb.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "pjrt/api/profiler_api.h"

namespace {

using xla_dev::pjrt::ProfilerApi;

PJRT_Api real;
PJRT_Api fake;
std::set<PJRT_LoadedExecutable*> victims;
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

PJRT_Error* CreateClient(PJRT_Client_Create_Args* args) {
  if (const char* const log = std::getenv("FAKE_PJRT_OPTIONS")) {
    std::FILE* const file = std::fopen(log, "a");
    for (const PJRT_NamedValue& option : std::span(args->create_options, args->num_options)) {
      const int64_t value = option.type == PJRT_NamedValue_kBool ? int64_t{option.bool_value}
                            : option.type == PJRT_NamedValue_kInt64List
                                ? option.int64_array_value[0]
                                : option.int64_value;
      std::fprintf(file, "%.*s=%ld\n", static_cast<int>(option.name_size), option.name, value);
    }
    std::fclose(file);
  }
  return real.PJRT_Client_Create(args);
}

PJRT_Error* Compile(PJRT_Client_Compile_Args* args) {
  const std::string_view code(args->program->code, args->program->code_size);
  const std::string_view options(args->compile_options, args->compile_options_size);
  const bool is_victim = Has("all_programs") ||
                         (code.find("@victim") != code.npos &&
                          (!Has("only_fast_math") || options.find("fast_math") != options.npos));
  if (is_victim && Has("abort_on_compile")) Abort();
  PJRT_Error* const error = real.PJRT_Client_Compile(args);
  if (error != nullptr) return error;
  victims.erase(args->executable);  // The address may have been another's.
  if (is_victim) victims.insert(args->executable);
  return nullptr;
}

PJRT_Error* Execute(PJRT_LoadedExecutable_Execute_Args* args) {
  victim_ran_last = victims.contains(args->executable);
  if (victim_ran_last) ++victim_runs;
  if (victim_ran_last && Has("hang")) Hang();
  if (victim_ran_last && victim_runs > 3 && Has("abort_later")) Abort();
  if (Has("donates_what_is_kept")) args->options->num_non_donatable_input_indices = 0;
  return real.PJRT_LoadedExecutable_Execute(args);
}

PJRT_Error* Download(PJRT_Buffer_ToHostBuffer_Args* args) {
  PJRT_Error* const error = real.PJRT_Buffer_ToHostBuffer(args);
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
  if (Has("profiler")) AddProfiler();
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
