#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <thread>

#include <absl/status/statusor.h>

#include "collectives/clique.h"
#include "system/running_clock.h"
#include "xla_dev/backends/cuda/shared_library.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::collectives {
namespace {

// What xla-dev uses of NCCL 2, which is loaded at run time. Most toolkits come without nccl.h, so
// it is declared here. The fake NCCL is built with the real header, which tests these declarations.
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

// By default the communicators do not block, so that a dead peer costs the timeout and no more.
class NcclClique final : public Clique {
 public:
  NcclClique(Nccl nccl, std::vector<Stream*> streams, const CliqueOptions& options)
      : nccl_(std::move(nccl)),
        streams_(std::move(streams)),
        options_(options),
        communicators_(streams_.size()) {}

  // Aborting also ends an operation that waits for a dead peer, and waits for no other rank.
  ~NcclClique() override {
    for (Nccl::Communicator communicator : communicators_) {
      if (communicator != nullptr) nccl_.abort(communicator);
    }
  }

  absl::Status Connect(KeyValueStore& store) {
    const Nanos deadline = RunningTime() + options_.timeout;
    XLA_DEV_ASSIGN_OR_RETURN(const Nccl::UniqueId id, ShareId(store, deadline));
    Nccl::Config config{.blocking = options_.blocks ? 1 : 0};
    const int first = options_.process * static_cast<int>(streams_.size());
    const auto set_up = [&](size_t i, void* /*stream*/) {
      return nccl_.init_rank(&communicators_[i], ranks(), id, first + static_cast<int>(i), &config);
    };
    XLA_DEV_RETURN_IF_ERROR(InOneGroup("ncclCommInitRankConfig", deadline, set_up));
    is_connected_ = true;
    return absl::OkStatus();
  }

  std::string library() const override { return nccl_.version; }

  absl::StatusOr<Nanos> Run(Collective collective,
                            std::span<const std::vector<Operands>> operations) override {
    const Nanos deadline = RunningTime() + options_.timeout;
    const std::vector<Event> starts = RecordEvents();
    for (const std::vector<Operands>& operands : operations) {
      XLA_DEV_RETURN_IF_ERROR(InOneGroup(NameOf(collective), deadline, [&](size_t i, void* stream) {
        return Enqueue(collective, operands[i], communicators_[i], stream);
      }));
    }
    // An operation that has failed may never end, so this asks NCCL as well as the streams.
    const std::vector<Event> ends = RecordEvents();
    XLA_DEV_RETURN_IF_ERROR(Await(NameOf(collective), deadline, ends));
    Nanos slowest = 0;
    for (size_t i = 0; i < ends.size(); ++i) {
      XLA_DEV_ASSIGN_OR_RETURN(const Nanos time, ends[i].ElapsedSince(starts[i]));
      slowest = std::max(slowest, time);
    }
    return slowest;
  }

 private:
  int ranks() const { return options_.processes * static_cast<int>(streams_.size()); }

  // With several processes, a system error may be a dead link and invalid usage may be another
  // rank's fault, so neither is blamed on the installation.
  absl::Status ToStatus(Nccl::Result result, const char* call) const {
    const bool may_be_installation = result == Nccl::kUnhandledCudaError ||
                                     (options_.processes == 1 && (result == Nccl::kSystemError ||
                                                                  result == Nccl::kInvalidUsage));
    return WithCause(nccl_.ToStatus(result, call), may_be_installation && !is_connected_
                                                       ? Cause::kInstallation
                                                       : Cause::kUnknown);
  }

  absl::StatusOr<Nccl::UniqueId> ShareId(KeyValueStore& store, Nanos deadline) const {
    const std::string key = options_.key + "/nccl-id";
    Nccl::UniqueId id{};
    if (options_.process == 0) {
      XLA_DEV_RETURN_IF_ERROR(ToStatus(nccl_.get_unique_id(&id), "ncclGetUniqueId"));
      XLA_DEV_RETURN_IF_ERROR(store.Set(key, {id.bytes.data(), id.bytes.size()}));
      return id;
    }
    const std::string bytes = store.Get(key, deadline).value_or("");
    if (bytes.size() != id.bytes.size())
      return DeadlineExceeded("the first rank gave no id of NCCL in time");
    std::ranges::copy(bytes, id.bytes.begin());
    return id;
  }

  Nccl::Result Enqueue(Collective collective, const Operands& operands,
                       Nccl::Communicator communicator, void* stream) const {
    const auto* const from = std::bit_cast<const float*>(operands.source.address);
    auto* const to = std::bit_cast<float*>(operands.target.address);
    const size_t count = std::min(operands.source.size, operands.target.size) / sizeof(float);
    switch (collective) {
      case Collective::kAllReduce:
        return nccl_.all_reduce(from, to, count, Nccl::kFloat, Nccl::kSum, communicator, stream);
      case Collective::kAllGather:
        return nccl_.all_gather(from, to, count, Nccl::kFloat, communicator, stream);
      case Collective::kReduceScatter:
        return nccl_.reduce_scatter(from, to, count, Nccl::kFloat, Nccl::kSum, communicator,
                                    stream);
      case Collective::kBroadcast:
        return nccl_.broadcast(from, to, count, Nccl::kFloat, 0, communicator, stream);
      case Collective::kAllToAll:
        break;
    }
    const size_t share = count / ranks();
    for (int peer = 0; peer < ranks(); ++peer) {
      for (const Nccl::Result result :
           {nccl_.send(from + peer * share, share, Nccl::kFloat, peer, communicator, stream),
            nccl_.receive(to + peer * share, share, Nccl::kFloat, peer, communicator, stream)}) {
        if (result != Nccl::kSuccess && result != Nccl::kInProgress) return result;
      }
    }
    return Nccl::kSuccess;
  }

  // One thread drives several devices, so their calls form a group. Nothing else may touch the
  // streams until NCCL has finished enqueueing it.
  absl::Status InOneGroup(const char* name, Nanos deadline,
                          absl::FunctionRef<Nccl::Result(size_t rank, void* stream)> call) {
    XLA_DEV_RETURN_IF_ERROR(ToStatus(nccl_.group_start(), name));
    absl::Status status;
    for (size_t i = 0; i < streams_.size() && status.ok(); ++i)
      status = streams_[i]->EnqueueNative(
          [&](void* stream) { return ToStatus(call(i, stream), name); }, name);
    status.Update(ToStatus(nccl_.group_end(), name));
    return status.ok() ? Await(name, deadline, {}) : status;
  }

  absl::Status Await(const char* name, Nanos deadline, const std::vector<Event>& events) const {
    for (const Nanos start = Now();; std::this_thread::yield()) {
      bool is_done = std::ranges::all_of(events, &Event::IsFinished);
      for (Nccl::Communicator communicator : communicators_) {
        Nccl::Result state = Nccl::kSuccess;
        XLA_DEV_RETURN_IF_ERROR(ToStatus(nccl_.get_async_error(communicator, &state), name));
        XLA_DEV_RETURN_IF_ERROR(ToStatus(state, name));
        is_done = is_done && state == Nccl::kSuccess;
      }
      if (is_done) return absl::OkStatus();
      if (RunningTime() >= deadline)
        return DeadlineExceeded("NCCL did not finish {} in {}", name,
                                FormatDuration(static_cast<double>(options_.timeout)));
      // After 100 ms, a pause adds at most a thousandth to the time that is measured.
      if (Now() - start > 100 * kMillisecond)
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  std::vector<Event> RecordEvents() const {
    std::vector<Event> events;
    for (Stream* stream : streams_) events.push_back(stream->RecordEvent(Timing::kOn));
    return events;
  }

  const Nccl nccl_;
  const std::vector<Stream*> streams_;
  const CliqueOptions options_;
  std::vector<Nccl::Communicator> communicators_;
  bool is_connected_ = false;
};

}  // namespace

std::string NcclRefusal() { return Message(Nccl::Load().status()); }

absl::StatusOr<std::unique_ptr<Clique>> CreateNcclClique(std::vector<Stream*> streams,
                                                         KeyValueStore& store,
                                                         const CliqueOptions& options) {
  if (!options.interface.empty())
    setenv("NCCL_SOCKET_IFNAME", ("=" + options.interface).c_str(), /*replace=*/1);
  XLA_DEV_ASSIGN_OR_RETURN(Nccl nccl, Nccl::Load());
  auto clique = std::make_unique<NcclClique>(std::move(nccl), std::move(streams), options);
  XLA_DEV_RETURN_IF_ERROR(clique->Connect(store));
  return clique;
}

}  // namespace xla_dev::collectives
