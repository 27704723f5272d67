#pragma once

#include <array>
#include <cstddef>
#include <string>

#include <absl/status/statusor.h>

// What xla-dev uses of NCCL 2, which is loaded at run time. Most toolkits come without nccl.h, so
// it is declared here. The fake NCCL is built with the real header, which tests these declarations.
namespace xla_dev::collectives {

struct Nccl {
  using Result = int;
  using Communicator = struct NcclCommunicator*;
  struct UniqueId {
    std::array<char, 128> bytes;
  };
  // ncclConfig_t as of version 2.14, the first whose calls need not block. Later versions use
  // defaults for the fields that are missing here.
  struct Config {
    size_t size = sizeof(Config);
    unsigned magic = 0xcafebeef;
    unsigned version = 21400;
    int blocking = 0;
  };
  static constexpr Result kSuccess = 0;
  static constexpr Result kUnhandledCudaError = 1;
  static constexpr Result kSystemError = 2;
  static constexpr Result kInvalidUsage = 5;
  static constexpr Result kInProgress = 7;
  static constexpr int kFloat = 7;
  static constexpr int kSum = 0;

  // NotFound if NCCL is not installed, or is too old.
  static absl::StatusOr<Nccl> Load();

  // kInProgress counts as success.
  absl::Status ToStatus(Result result, const char* call) const;

  std::string version;
  const char* (*get_error_string)(Result);
  const char* (*get_last_error)(Communicator);
  Result (*get_unique_id)(UniqueId*);
  Result (*init_rank)(Communicator*, int ranks, UniqueId, int rank, Config*);
  Result (*get_async_error)(Communicator, Result*);
  Result (*abort)(Communicator);
  Result (*group_start)();
  Result (*group_end)();
  Result (*all_reduce)(const void*, void*, size_t count, int type, int reduction, Communicator,
                       void* stream);
  Result (*reduce_scatter)(const void*, void*, size_t share, int type, int reduction, Communicator,
                           void* stream);
  Result (*all_gather)(const void*, void*, size_t share, int type, Communicator, void* stream);
  Result (*broadcast)(const void*, void*, size_t count, int type, int root, Communicator,
                      void* stream);
  Result (*send)(const void*, size_t count, int type, int peer, Communicator, void* stream);
  Result (*receive)(void*, size_t count, int type, int peer, Communicator, void* stream);
};

}  // namespace xla_dev::collectives
