#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "pjrt/program.h"
#include "xla_dev/base/timeline.h"
#include "xla_dev/stream_executor/device_description.h"

// NOLINTBEGIN(readability-identifier-naming): these are the C API's.
struct PJRT_Buffer;
struct PJRT_Event;
struct PJRT_LoadedExecutable;
// NOLINTEND(readability-identifier-naming)

// Real XLA, or any other runtime that has the PJRT C API. A plug-in may abort or hang, so only a
// worker process opens a client.
namespace xla_dev::pjrt {

using Value = std::variant<bool, int64_t, float, std::string, std::vector<int64_t>>;
using Values = std::map<std::string, Value>;

struct Plugin {
  bool operator==(const Plugin&) const = default;

  std::string name;  // "cpu", "cuda", "tpu".
  std::string path;
  Values options;  // For creating a client.
};

struct ClientOptions {
  bool operator==(const ClientOptions&) const = default;

  Plugin plugin;
  int first_device = 0;
  int devices = 1;  // 0 for all that there are.
};

struct PluginDescription {
  std::string platform;
  std::string platform_version;
  std::string api_version;
  std::string stablehlo_version;  // Empty if the plug-in does not say.
  bool has_profiler = false;
  std::vector<DeviceDescription> devices;  // The client's. Calls name them by their index here.
};

class Client;

// Handles must not outlive their client.
struct Release {
  template <typename T>
  void operator()(T* handle) const;
  Client* client = nullptr;
};
using Buffer = std::unique_ptr<PJRT_Buffer, Release>;
using Event = std::unique_ptr<PJRT_Event, Release>;

// Of one run on all the devices, by XLA's own analysis. Each is 0 where the plug-in does not say.
struct Costs {
  double flops = 0;
  double bytes = 0;
  int64_t memory = 0;  // On one device: arguments, results and temporary arrays.
};

struct Executable {
  std::unique_ptr<PJRT_LoadedExecutable, Release> handle;
  int devices = 1;
  Signature signature;
  Costs costs;
  Nanos compile_time = 0;
};

// For how long an upload may read the host's memory. In the C API's order.
enum class Semantics : uint8_t { kDuringCall, kUntilDone, kZeroCopy, kMutableZeroCopy };

struct Upload {
  const ArrayType& type;
  const void* data;
  int device = 0;
  Semantics semantics = Semantics::kUntilDone;
  std::span<const int64_t> byte_strides;  // None for row-major.
};

// One launch. Each list has an entry for each device.
struct Launch {
  std::span<PJRT_Buffer* const* const> arguments;
  std::span<PJRT_Buffer** const> results;
  std::span<PJRT_Event*> done;
  std::span<const int64_t> kept_parameters;  // Not donated, though the program would take them.
};

// The parts of the C API's contract that need no program to run.
enum class Contract : uint8_t { kVersion, kAttributes, kDevices, kBuffers, kRefusals };

// A function that the plug-in lacks gives Unimplemented.
class Client {
 public:
  static absl::StatusOr<std::unique_ptr<Client>> Open(const ClientOptions& options);
  virtual ~Client() = default;

  virtual const PluginDescription& description() const = 0;

  // For as many devices as the program needs, from `first_device` on.
  virtual absl::StatusOr<Executable> Compile(const Program& program, const Flags& flags = {},
                                             int first_device = 0) = 0;
  // The plug-in checks neither the arguments' types nor their dimensions.
  virtual absl::Status Execute(const Executable& executable, const Launch& launch) = 0;

  // These return at once. The host's memory must stay until the buffer or the event is ready.
  virtual absl::StatusOr<Buffer> StartUpload(const Upload& upload) = 0;
  // The elements come in the order of the buffer's layout, whatever is asked for.
  virtual absl::StatusOr<Event> StartDownload(PJRT_Buffer* buffer, Bytes to) = 0;

  virtual absl::Status Await(PJRT_Event* event) = 0;
  virtual absl::Status AwaitReady(PJRT_Buffer* buffer) = 0;

  virtual absl::StatusOr<Layout> OrderOf(PJRT_Buffer* buffer) = 0;
  virtual absl::StatusOr<uintptr_t> AddressOf(PJRT_Buffer* buffer) = 0;
  virtual absl::StatusOr<bool> IsDeleted(PJRT_Buffer* buffer) = 0;

  // Hands `use` the buffer of an upload that is under way, and then fails that upload.
  virtual absl::Status FailUpload(const ArrayType& type, std::string_view message,
                                  absl::FunctionRef<absl::Status(PJRT_Buffer*)> use) = 0;

  // The operations that ran during `work`. Without a profiler, one span stands for them all.
  virtual absl::StatusOr<Timeline> Profile(absl::FunctionRef<absl::Status()> work,
                                           size_t most_spans) = 0;

  // An error says what the plug-in did that it must not.
  virtual absl::Status Check(Contract contract) = 0;

 private:
  friend Release;
  virtual void Destroy(PJRT_Buffer* buffer) = 0;
  virtual void Destroy(PJRT_Event* event) = 0;
  virtual void Destroy(PJRT_LoadedExecutable* executable) = 0;
};

template <typename T>
void Release::operator()(T* handle) const {
  client->Destroy(handle);
}

}  // namespace xla_dev::pjrt
