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

#include "pjrt/xla.h"

// NOLINTBEGIN(readability-identifier-naming): these are the C API's.
struct PJRT_Buffer;
struct PJRT_Event;
// NOLINTEND(readability-identifier-naming)

// A client of a PJRT plug-in: real XLA, or any other runtime that has the PJRT C API.
namespace xla_dev::pjrt {

using Value = std::variant<bool, int64_t, float, std::string, std::vector<int64_t>>;
using Values = std::map<std::string, Value>;

struct Plugin {
  bool operator==(const Plugin&) const = default;

  std::string name;  // "cpu", "cuda", "tpu".
  std::string path;
  Values options;    // For creating a client.
  std::string file;  // The JSON file that gave the path and the options, if one did.
};

struct ClientOptions {
  Plugin plugin;
  int first_device = 0;
  int devices = 1;  // 0 for all that there are.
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

// For how long an upload may read the host's memory. The values are in the C API's order.
enum class Semantics : uint8_t { kDuringCall, kUntilDone, kZeroCopy, kMutableZeroCopy };

struct Upload {
  const ArrayType& type;
  const void* data;
  int device = 0;
  Semantics semantics = Semantics::kUntilDone;
  std::span<const int64_t> byte_strides;  // Empty for row-major.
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

// This is an interface because a build without the PJRT header has no implementation of it: Open
// then fails. A call of a function that the plug-in lacks gives Unimplemented.
class Client : public Xla {
 public:
  static absl::StatusOr<std::unique_ptr<Client>> Open(const ClientOptions& options);

  absl::StatusOr<Executable> Compile(const Program& program, const Flags& flags) final {
    return CompileFor(program, flags, /*first_device=*/0);
  }
  absl::StatusOr<Program> AsText(const Program& program) final;
  absl::StatusOr<Shards> Distribute(const Placement& placement, const Literal& array) const final;
  absl::StatusOr<std::unique_ptr<Stepper>> NewStepper(const Executable& executable,
                                                      bool carries_state) final;

  virtual absl::StatusOr<Executable> CompileFor(const Program& program, const Flags& flags,
                                                int first_device) = 0;
  // The plug-in checks neither the arguments' types nor their dimensions.
  virtual absl::Status Execute(const Executable& executable, const Launch& launch) = 0;

  // Transfers return at once. The host's memory must stay until the buffer or the event is ready.
  virtual absl::StatusOr<Buffer> StartUpload(const Upload& upload) = 0;
  // The elements come in the order of the buffer's layout, whatever is asked for.
  virtual absl::StatusOr<Event> StartDownload(PJRT_Buffer* buffer, Bytes to) = 0;

  virtual absl::Status Await(PJRT_Event* event) = 0;
  virtual absl::Status AwaitReady(PJRT_Buffer* buffer) = 0;

  virtual absl::StatusOr<Layout> OrderOf(PJRT_Buffer* buffer) = 0;
  virtual absl::StatusOr<uintptr_t> AddressOf(PJRT_Buffer* buffer) = 0;
  virtual absl::StatusOr<bool> IsDeleted(PJRT_Buffer* buffer) = 0;

  // Hands `use` the buffer of an upload that is under way. Another thread fails that upload, since
  // a GPU's plug-in does not return from a launch until its inputs are there. Gives the time at
  // which the upload was failed.
  virtual absl::StatusOr<Nanos> FailUpload(const ArrayType& type, std::string_view message,
                                           absl::FunctionRef<absl::Status(PJRT_Buffer*)> use) = 0;

  // An error says what the plug-in did that it must not.
  virtual absl::Status Check(Contract contract) = 0;

 private:
  friend Release;
  virtual void Destroy(PJRT_Buffer* buffer) = 0;
  virtual void Destroy(PJRT_Event* event) = 0;
};

template <typename T>
void Release::operator()(T* handle) const {
  client->Destroy(handle);
}

}  // namespace xla_dev::pjrt
