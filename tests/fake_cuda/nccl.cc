// The fake libnccl.so.2. It aborts on a breach of NCCL's documented rules. A group is in progress
// until every rank has given its data and, unless it blocks, until it has been polled; only then
// does it reach the streams.

#include <nccl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <map>
#include <random>
#include <span>
#include <thread>

#include "tests/fake_cuda/driver.h"
#include "tests/fake_cuda/nccl_exchange.h"

using namespace fake_cuda;

// One call. A share of all-to-all has a peer.
struct NcclCall {
  std::string kind;
  const void* source;
  void* target;
  size_t source_count;
  size_t target_count;
  CUstream stream;
  int peer = -1;
};

struct ncclComm {  // NOLINT(readability-identifier-naming)
  std::shared_ptr<Exchange> exchange;
  int rank;
  CUcontext context;
  bool blocks;
  std::vector<NcclCall> calls;
  bool in_progress = false;
  int64_t groups = 0;
  ncclResult_t error = ncclSuccess;
};

namespace {

thread_local int group_depth = 0;
thread_local std::vector<ncclComm_t> grouped;
std::map<std::string, std::weak_ptr<Exchange>> exchanges;
std::vector<ncclComm_t> communicators;
const char* last_error = "";

const Settings& NcclSettings() { return Driver::Get().settings; }

bool VariableIs(const char* name, std::string_view value) {
  const char* const found = std::getenv(name);
  return found != nullptr && found == value;
}

bool SpansProcesses(const ncclComm& communicator) {
  return communicator.exchange->local_ranks() < communicator.exchange->ranks();
}

bool CrossesRackByNvLink(const ncclComm& communicator) {
  return SpansProcesses(communicator) && NcclSettings().rack &&
         !VariableIs("NCCL_MNNVL_ENABLE", "0");
}

// Between processes these faults are the network's, which a rack's NVLink passes by.
bool HasLinkFault(const ncclComm& communicator, const char* fault) {
  return NcclSettings().Has(fault, communicator.context->device) &&
         !CrossesRackByNvLink(communicator);
}

ncclResult_t FailWith(ncclResult_t result, const char* cause) {
  last_error = cause;
  return result;
}

ncclResult_t PlantedSetUpError(const ncclComm& communicator) {
  if (NcclSettings().Has("nccl_setup", communicator.context->device))
    return FailWith(ncclSystemError, "cannot make a segment in /dev/shm: No space left on device");
  if (NcclSettings().Has("nccl_setup_cuda", communicator.context->device))
    return FailWith(ncclUnhandledCudaError, "the CUDA driver is older than this build of NCCL");
  return ncclSuccess;
}

// Runs `work` with the communicator's context current, as NCCL does by itself.
template <typename Work>
void OnItsDevice(const ncclComm& communicator, const Work& work) {
  CUcontext before = &Call(Call::kContext).context();
  Call::SetCurrent(communicator.context);
  {
    Call call(Call::kContext);
    work(call);
  }
  Call::SetCurrent(before);
}

Place Locate(const Call& call, const void* address, size_t count) {
  Place place =
      call->device_memory.Find(reinterpret_cast<uint64_t>(address), count * sizeof(float));
  if (!place.allocation || place.allocation->device() != call.context().device)
    Breach("NCCL was given memory that is not on the communicator's device");
  return place;
}

std::string Signature(const ncclComm& communicator) {
  const NcclCall& first = communicator.calls.front();
  return first.kind + " " + std::to_string(std::max(first.source_count, first.target_count));
}

void CheckCalls(const ncclComm& communicator) {
  const std::vector<NcclCall>& calls = communicator.calls;
  if (calls.front().peer < 0 && calls.size() > 1) Breach("only one collective in a group is faked");
  for (int peer = 0; calls.front().peer >= 0 && peer < communicator.exchange->ranks(); ++peer) {
    const auto with_peer = [&](bool sends) {
      return std::ranges::count_if(calls, [&](const NcclCall& one) {
        return one.peer == peer && (one.source != nullptr) == sends;
      });
    };
    if (with_peer(true) != 1 || with_peer(false) != 1)
      Breach("a send is not grouped with its receive");
  }
}

void GiveData(ncclComm& communicator) {
  CheckCalls(communicator);
  Contribution own{Signature(communicator)};
  std::ranges::stable_sort(communicator.calls, {}, &NcclCall::peer);
  OnItsDevice(communicator, [&](Call& call) {
    for (const NcclCall& one : communicator.calls) {
      if (one.source == nullptr) continue;
      call.Await(call.OwnStream(one.stream).end());
      const auto* const values =
          reinterpret_cast<const float*>(Locate(call, one.source, one.source_count).data);
      own.values.insert(own.values.end(), values, values + one.source_count);
    }
  });
  communicator.exchange->Give(++communicator.groups, communicator.rank, std::move(own));
  communicator.in_progress = true;
}

std::vector<float> ResultOf(const NcclCall& call, int rank, const std::vector<Contribution>& all) {
  std::vector<float> result;
  if (call.kind == "all_gather") {
    for (const Contribution& one : all)
      result.insert(result.end(), one.values.begin(), one.values.end());
    return result;
  }
  const size_t offset =
      call.kind == "reduce_scatter" || call.peer >= 0 ? rank * call.target_count : 0;
  result.resize(call.target_count);
  const bool adds = call.kind == "all_reduce" || call.kind == "reduce_scatter";
  for (const Contribution& one :
       adds ? std::span(all) : std::span(all).subspan(std::max(call.peer, 0), 1)) {
    for (size_t i = 0; i < result.size(); ++i) result[i] += one.values[offset + i];
  }
  return result;
}

double BytesPerNanosecond(const ncclComm& communicator) {
  constexpr double kPortRate = 45;  // Each GPU has a port of its own.
  const Card& card = NcclSettings().CardOf(communicator.context->device);
  const int local = communicator.exchange->local_ranks();
  const double links = std::popcount(card.nvlinks_up) * card.nvlink_megabytes / 1000;
  double rate = links > 0 ? links : card.HostRate();
  // A ring over several GPUs of each node crosses the links inside the node too.
  if (SpansProcesses(communicator) && !CrossesRackByNvLink(communicator))
    rate = local > 1 ? std::min(rate, kPortRate * local) : kPortRate;
  return rate / (HasLinkFault(communicator, "slow_nccl") ? 4 : 1);
}

void Enqueue(ncclComm& communicator, const std::vector<Contribution>& all) {
  for (const Contribution& one : all) {
    if (one.signature != all.front().signature)
      Breach("the ranks of a collective disagree: " + one.signature + " and " +
             all.front().signature);
  }
  const auto ranks = static_cast<double>(all.size());
  OnItsDevice(communicator, [&](const Call& call) {
    for (const NcclCall& one : communicator.calls) {
      if (one.target == nullptr) continue;
      std::vector<float> result = ResultOf(one, communicator.rank, all);
      const size_t bytes = result.size() * sizeof(float);
      // One rank makes a plain copy of all but a send, so no fault of NCCL can strike.
      const bool is_copy = all.size() == 1 && one.peer < 0;
      const bool can_spoil = !is_copy && bytes >= kLargeCopy / 4;
      // Only the third, so that a check of the first or of the last result alone would miss it.
      const bool spoils_once =
          can_spoil && call.Has("nccl_glitch") && ++call.context().collectives == 3;
      if (spoils_once || (can_spoil && HasLinkFault(communicator, "nccl_corrupt")))
        result[result.size() / 3] += 1;
      const Place target = Locate(call, one.target, result.size());
      const double moved =
          static_cast<double>(bytes) * (one.kind == "all_reduce" ? 2 * (ranks - 1) / ranks : 1);
      call.Enqueue(one.stream, {.work =
                                    [result = std::move(result), data = target.data, bytes] {
                                      std::memcpy(data, result.data(), bytes);
                                      return CUDA_SUCCESS;
                                    },
                                .uses = {target.allocation},
                                .nanoseconds = 1000 + moved / BytesPerNanosecond(communicator)});
    }
  });
}

// NCCL tells GPUs apart by their host and their address.
float IdentityOfGpu(const ncclComm& communicator) {
  const char* const host = std::getenv("NCCL_HOSTID");
  const std::string identity =
      (host != nullptr ? host : "") + NcclSettings().CardOf(communicator.context->device).uuid;
  return static_cast<float>(std::hash<std::string>()(identity) % (1 << 24));
}

void BeginSetUp(ncclComm& communicator) {
  if (NcclSettings().Has("log_nccl", 0)) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    std::ofstream("nccl.log", std::ios::app)
        << "blocking=" << communicator.blocks << " cpus=" << CPU_COUNT(&cpus) << "\n";
  }
  communicator.error = PlantedSetUpError(communicator);
  if (communicator.error != ncclSuccess) return;
  communicator.exchange->Give(++communicator.groups, communicator.rank,
                              {"setting up", {IdentityOfGpu(communicator)}});
  communicator.in_progress = true;
}

// Takes the communicator's group as far as the other ranks allow, and gives its state.
ncclResult_t Advance(ncclComm& communicator) {
  if (!communicator.in_progress) return communicator.error;
  const bool is_set_up = communicator.groups > 1;
  const auto* const all = is_set_up && HasLinkFault(communicator, "nccl_hang")
                              ? nullptr
                              : communicator.exchange->Take(communicator.groups);
  if (all == nullptr) {
    usleep(200);
    return ncclInProgress;
  }
  Enqueue(communicator, *all);
  communicator.calls.clear();
  communicator.in_progress = false;
  if (!is_set_up &&
      std::ranges::count(*all, (*all)[communicator.rank].values, &Contribution::values) > 1)
    communicator.error = FailWith(ncclInvalidUsage, "two ranks have the same GPU");
  return communicator.error;
}

// A blocking group waits for ever for a rank that does not come.
ncclResult_t Finish(const std::vector<ncclComm_t>& group) {
  for (ncclComm_t communicator : group) {
    if (communicator->error != ncclSuccess) return communicator->error;
  }
  for (ncclComm_t communicator : group) {
    while (Advance(*communicator) == ncclInProgress) {
    }
    if (communicator->error != ncclSuccess) return communicator->error;
  }
  return ncclSuccess;
}

ncclResult_t Add(ncclComm_t communicator, ncclDataType_t type, const NcclCall& call) {
  if (type != ncclFloat32) Breach("only floats are faked");
  if (communicator->in_progress) Breach("a communicator was used while it was in progress");
  if (group_depth == 0 && (communicator->exchange->local_ranks() > 1 || call.peer >= 0))
    Breach("sends, and the calls of a thread that drives several devices, need a group");
  if (call.stream == nullptr || call.stream->context != communicator->context)
    Breach("NCCL was given a stream that is not of the communicator's device");
  ncclGroupStart();
  communicator->calls.push_back(call);
  if (std::ranges::count(grouped, communicator) == 0) grouped.push_back(communicator);
  return ncclGroupEnd();
}

}  // namespace

ncclResult_t ncclGetVersion(int* version) {
  *version = NcclSettings().Has("no_nccl", 0) ? 21300 : NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t result) {
  if (result == ncclUnhandledCudaError) return "unhandled cuda error";
  return result == ncclInvalidUsage ? "invalid usage" : "unhandled system error";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) { return last_error; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  std::snprintf(id->internal, sizeof id->internal, "fake-nccl-%d-%u", getpid(),
                std::random_device()());
  return ncclSuccess;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ncclResult_t ncclCommInitRankConfig(ncclComm_t* communicator, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  const ncclConfig_t usual = NCCL_CONFIG_INITIALIZER;
  if (config->magic != usual.magic || config->size > usual.size ||
      config->version > usual.version ||
      config->size < offsetof(ncclConfig_t, blocking) + sizeof config->blocking ||
      (config->blocking != 0 && config->blocking != 1))
    Breach("NCCL needs an initialised configuration");
  const bool blocks = config->blocking == 1 && !VariableIs("NCCL_COMM_BLOCKING", "0");
  if (!std::string_view(id.internal).starts_with("fake-nccl-") || rank < 0 || rank >= ranks)
    return ncclInvalidArgument;
  std::shared_ptr<Exchange> exchange = exchanges[id.internal].lock();
  if (exchange && group_depth == 0) Breach("a thread that sets up several ranks needs a group");
  if (!exchange) exchanges[id.internal] = exchange = std::make_shared<Exchange>(id.internal, ranks);
  CUcontext context = &Call(Call::kContext).context();
  for (ncclComm_t other : communicators) {
    if (other->exchange == exchange && other->context == context)
      return ncclInvalidUsage;  // One rank for each GPU.
  }
  exchange->AddLocalRank();
  ncclGroupStart();
  grouped.push_back(*communicator =
                        communicators.emplace_back(new ncclComm{exchange, rank, context, blocks}));
  return ncclGroupEnd();
}

ncclResult_t ncclGroupStart() {
  ++group_depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (group_depth == 0) Breach("ncclGroupEnd without ncclGroupStart");
  if (--group_depth > 0) return ncclSuccess;
  const auto sets_up = [](ncclComm_t one) { return one->calls.empty(); };
  if (std::ranges::any_of(grouped, sets_up) && !std::ranges::all_of(grouped, sets_up))
    Breach("a group mixes setting up with collectives");
  for (ncclComm_t communicator : grouped) {
    if (std::ranges::count(grouped, communicator->exchange, &ncclComm::exchange) !=
        communicator->exchange->local_ranks())
      Breach("a group leaves out one of this thread's ranks, which would hang");
  }
  const std::vector<ncclComm_t> group = std::exchange(grouped, {});
  for (ncclComm_t communicator : group)
    (sets_up(communicator) ? BeginSetUp : GiveData)(*communicator);
  if (std::ranges::all_of(group, &ncclComm::blocks)) return Finish(group);
  std::thread([] {}).join();  // NCCL pays for a thread in each group that does not block.
  return ncclInProgress;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* state) {
  *state = Advance(*communicator);
  return ncclSuccess;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ncclResult_t ncclCommAbort(ncclComm_t communicator) {
  if (group_depth > 0 || std::erase(communicators, communicator) != 1)
    Breach("a communicator was aborted twice, or inside a group");
  delete communicator;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* source, void* target, size_t count, ncclDataType_t type,
                           ncclRedOp_t reduction, ncclComm_t communicator, cudaStream_t stream) {
  return reduction != ncclSum
             ? ncclInvalidArgument
             : Add(communicator, type, {"all_reduce", source, target, count, count, stream});
}

ncclResult_t ncclReduceScatter(const void* source, void* target, size_t share, ncclDataType_t type,
                               ncclRedOp_t reduction, ncclComm_t communicator,
                               cudaStream_t stream) {
  const size_t count = share * communicator->exchange->ranks();
  return reduction != ncclSum
             ? ncclInvalidArgument
             : Add(communicator, type, {"reduce_scatter", source, target, count, share, stream});
}

ncclResult_t ncclAllGather(const void* source, void* target, size_t share, ncclDataType_t type,
                           ncclComm_t communicator, cudaStream_t stream) {
  return Add(
      communicator, type,
      {"all_gather", source, target, share, share * communicator->exchange->ranks(), stream});
}

ncclResult_t ncclBroadcast(const void* source, void* target, size_t count, ncclDataType_t type,
                           int root, ncclComm_t communicator, cudaStream_t stream) {
  return root != 0 ? ncclInvalidArgument
                   : Add(communicator, type, {"broadcast", source, target, count, count, stream});
}

ncclResult_t ncclSend(const void* source, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t communicator, cudaStream_t stream) {
  return Add(communicator, type, {"all_to_all", source, nullptr, count, 0, stream, peer});
}

ncclResult_t ncclRecv(void* target, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t communicator, cudaStream_t stream) {
  return Add(communicator, type, {"all_to_all", nullptr, target, 0, count, stream, peer});
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
