#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>

#include <cuda.h>

#include "tests/fake_cuda/engine.h"
#include "tests/fake_cuda/memory.h"
#include "tests/fake_cuda/settings.h"

namespace fake_cuda {

// Streams that share one run their work in the order that it was enqueued.
struct WorkQueue {
  int streams = 0;
  Point last;  // Its latest operation.
};

}  // namespace fake_cuda

// The objects behind the driver's handles.
struct CUctx_st {
  int device = 0;
  int references = 0;
  int handles = 0;  // Streams, events and modules.
  bool has_hung = false;
  std::set<int> peers;  // Those it has been given access to.
  int products = 0;
  int tensor_products = 0;
  int collectives = 0;
  std::vector<fake_cuda::WorkQueue> work_queues;
  std::deque<std::pair<uint64_t, size_t>> cached;  // In L2, oldest first: addresses and sizes.
};

struct CUstream_st {
  CUcontext context;
  std::shared_ptr<fake_cuda::Queue> queue;
  fake_cuda::WorkQueue* work_queue = nullptr;

  fake_cuda::Point end() const { return {queue, queue->enqueued, queue->clock}; }
};

struct CUevent_st {
  CUcontext context;
  bool timed;
  fake_cuda::Point point;
};

namespace fake_cuda {

inline constexpr size_t kCacheBytes = size_t{1} << 20;
inline constexpr int kMaxThreadsPerBlock = 1024;
inline constexpr size_t kLargeCopy = size_t{1} << 20;
inline constexpr double kMemoryBytesPerNanosecond = 500;

// All that the fake driver knows, under one mutex.
struct Driver {
  static Driver& Get();

  // Aborts on a handle that is null or not alive.
  CUstream_st& Find(CUstream stream) const;
  CUevent_st& Find(CUevent event) const;

  bool ArePeers(int a, int b) const {
    return a != b && !settings.Has("no_peer", a) && !settings.Has("no_peer", b);
  }

  std::mutex mutex;
  const Settings settings = Settings::FromEnvironment();
  pid_t initialised_in = 0;
  std::optional<Engine> engine;
  std::vector<CUctx_st> contexts;
  std::map<CUstream, std::unique_ptr<CUstream_st>> streams;
  std::map<CUevent, std::unique_ptr<CUevent_st>> events;
  AddressSpace device_memory;
  AddressSpace pinned_memory;
  // Not canonical, so that the host faults on it. Never reused, so that a stale address is caught.
  uint64_t next_address = 0x00fa'0000'0000'0000;
  uint64_t pageable_copies = 0;
  std::map<std::string_view, int64_t> calls;  // By name. The empty name counts all.
};

// One call into the driver. It holds the mutex, and is true if the call may go ahead.
class Call {
 public:
  enum Needs : uint8_t {
    kInitialisation,
    kContext,         // Current on this thread.
    kHealthyContext,  // And not dead of a sticky error.
  };
  explicit Call(Needs needs, const char* name = __builtin_FUNCTION());

  explicit operator bool() const { return refusal_ == CUDA_SUCCESS; }
  CUresult refusal() const { return refusal_; }

  Driver* operator->() const { return &driver_; }
  CUctx_st& context() const { return *current_; }
  bool Has(const char* fault) const { return driver_.settings.Has(fault, current_->device); }
  CUresult sticky_error() const { return driver_.engine->error(current_->device); }

  // What the next product on the tensor cores has added to one element.
  float TensorError() const {
    const bool is_due = ++current_->tensor_products == 20;
    return Has("bad_tensor") || (is_due && Has("tensor_glitch")) ? 1 : 0;
  }

  // The power that `power_by_load` gives depends on the kind of the latest product.
  void NoteProduct(bool by_cublas) const;

  // Aborts unless the stream belongs to the current context.
  CUstream_st& OwnStream(CUstream stream) const;

  void Enqueue(CUstream stream, Operation operation) const;
  CUresult Await(const Point& point);
  bool CallbacksFinish() { return driver_.engine->CallbacksFinish(lock_, current_->device); }

  // Whether L2 held that memory. It does afterwards, if that fits.
  bool Touch(uint64_t address, size_t size) const;

  static void SetCurrent(CUcontext context) { current_ = context; }

 private:
  void Fail(std::string_view name);

  static thread_local CUcontext current_;

  Driver& driver_ = Driver::Get();
  Lock lock_;
  CUresult refusal_ = CUDA_SUCCESS;
};

}  // namespace fake_cuda
