#include "collectives/nccl.h"

#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev::collectives {

absl::StatusOr<Nccl> Nccl::Load() {
  const absl::StatusOr<cuda::SharedLibrary> library =
      cuda::SharedLibrary::OpenFromToolkit("libnccl.so.2");
  if (!library.ok()) return NotFound("NCCL cannot be used: {}", Message(library.status()));
  bool has_all = true;
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = library->Find<Function>(name);
    has_all = has_all && function != nullptr;
  };
  Nccl nccl{};
  Result (*get_version)(int*) = nullptr;
  find(get_version, "ncclGetVersion");
  find(nccl.get_error_string, "ncclGetErrorString");
  find(nccl.get_last_error, "ncclGetLastError");
  find(nccl.get_unique_id, "ncclGetUniqueId");
  find(nccl.init_rank, "ncclCommInitRankConfig");
  find(nccl.get_async_error, "ncclCommGetAsyncError");
  find(nccl.abort, "ncclCommAbort");
  find(nccl.group_start, "ncclGroupStart");
  find(nccl.group_end, "ncclGroupEnd");
  find(nccl.all_reduce, "ncclAllReduce");
  find(nccl.reduce_scatter, "ncclReduceScatter");
  find(nccl.all_gather, "ncclAllGather");
  find(nccl.broadcast, "ncclBroadcast");
  find(nccl.send, "ncclSend");
  find(nccl.receive, "ncclRecv");
  int version = 0;
  if (!has_all || get_version(&version) != kSuccess || version < static_cast<int>(Config().version))
    return NotFound("NCCL cannot be used: it is older than 2.14");
  nccl.version = fmt::format("NCCL {}.{}.{}", version / 10'000, version / 100 % 100, version % 100);
  return nccl;
}

absl::Status Nccl::ToStatus(Result result, const char* call) const {
  if (result == kSuccess || result == kInProgress) return absl::OkStatus();
  // A result's text is the same for all its causes, so the process's last error names the cause.
  const std::string cause = Printable(Trim(get_last_error(nullptr)));
  return Unavailable("NCCL failed in {}: {}{}{}", call, get_error_string(result),
                     cause.empty() ? "" : ": ", cause);
}

}  // namespace xla_dev::collectives
