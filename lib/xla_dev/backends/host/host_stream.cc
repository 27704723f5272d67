#include <pthread.h>

#include <cstring>
#include <system_error>
#include <thread>
#include <variant>

#include <absl/container/inlined_vector.h>

#include "xla_dev/backends/host/host_executor.h"
#include "xla_dev/backends/host/progress.h"
#include "xla_dev/backends/host/work_queue.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {
namespace {

// How far a stream has come. Its markers share this, so it may outlive the stream.
struct Finished {
  explicit Finished(bool may_spin) : waiters(may_spin) {}
  void Await(uint64_t target) { tasks.Await(target, waiters); }

  Progress tasks;
  Spinner waiters;
};

// An untimed marker is only a count of tasks, so recording one enqueues nothing.
struct HostMarker final : Marker {
  std::optional<absl::Status> Poll() const override {
    if (!finished->tasks.Reached(target)) return std::nullopt;
    return absl::OkStatus();
  }
  absl::Status Await() const override {
    finished->Await(target);
    return absl::OkStatus();
  }
  absl::StatusOr<Nanos> ElapsedSince(const Marker& start) const override {
    return time - static_cast<const HostMarker&>(start).time;
  }

  std::shared_ptr<Finished> finished;
  uint64_t target = 0;
  Nanos time = 0;
};

struct CopyTask {
  void* target;
  const void* source;
  size_t size;
};
struct KernelTask {
  HostKernel kernel;
  absl::InlinedVector<uint64_t, 8> arguments;
};
struct WaitTask {
  std::shared_ptr<const Marker> marker;
};
struct StampTask {
  std::shared_ptr<HostMarker> marker;
};
struct CallbackTask {
  DoneCallback callback;
};
struct CompletionTask {
  DoneCallback done;
};
struct StopTask {};
using Task =
    std::variant<CopyTask, KernelTask, WaitTask, StampTask, CallbackTask, CompletionTask, StopTask>;

class HostStream final : public Stream {
 public:
  HostStream(StreamExecutor& executor, bool may_spin)
      : Stream(executor),
        finished_(std::make_shared<Finished>(may_spin)),
        queue_(may_spin),
        producers_(may_spin),
        worker_([this] { Work(); }) {}

 private:
  ~HostStream() override {
    queue_.Push(StopTask());
    worker_.join();
  }

  absl::Status DoCopyToDevice(ConstBytes source, uint64_t target) override {
    return Push(CopyTask{HostPointer<void>(target), source.data(), source.size()});
  }

  absl::Status DoCopyToHost(uint64_t source, Bytes target) override {
    return Push(CopyTask{target.data(), HostPointer<void>(source), target.size()});
  }

  absl::Status DoCopyOnDevice(DeviceMemory source, uint64_t target) override {
    return Push(
        CopyTask{HostPointer<void>(target), HostPointer<void>(source.address), source.size});
  }

  absl::Status DoCopyToPeer(DeviceMemory source, StreamExecutor& /*peer*/,
                            uint64_t target) override {
    return DoCopyOnDevice(source, target);
  }

  absl::Status DoLaunch(const Kernel& kernel, LaunchDimensions dimensions,
                        KernelArguments arguments) override {
    // One thread does all the work, but a launch that a GPU would reject is rejected here too.
    const auto limit = static_cast<uint32_t>(executor().description().max_threads_per_block);
    if (dimensions.blocks == 0 || dimensions.threads_per_block == 0 ||
        dimensions.threads_per_block > limit) {
      return InvalidArgument("cannot launch {} with {} blocks of {} threads; a block has 1 to {}",
                             kernel.name, dimensions.blocks, dimensions.threads_per_block, limit);
    }
    return Push(KernelTask{reinterpret_cast<HostKernel>(kernel.handle),
                           {arguments.begin(), arguments.end()}});
  }

  absl::StatusOr<std::shared_ptr<const Marker>> DoMark(Timing timing) override {
    auto marker = std::make_shared<HostMarker>();
    if (timing == Timing::kOn) queue_.Push(StampTask{marker});
    marker->finished = finished_;
    marker->target = queue_.pushed();
    return marker;
  }

  absl::Status DoWait(const std::shared_ptr<const Marker>& marker) override {
    return marker->Poll() ? absl::OkStatus() : Push(WaitTask{marker});
  }

  void DoCallback(DoneCallback callback) override {
    queue_.Push(CallbackTask{std::move(callback)});
  }

  void DoOnCompletion(DoneCallback done) override { queue_.Push(CompletionTask{std::move(done)}); }

  absl::Status DoSynchronize() override {
    finished_->Await(queue_.pushed());
    return absl::OkStatus();
  }

  template <typename Kind>
  absl::Status Push(Kind&& task) {
    queue_.Push(std::forward<Kind>(task));
    return absl::OkStatus();
  }

  void Work() {
    pthread_setname_np(pthread_self(), "xla-stream");
    for (uint64_t count = 1; !stopped_; ++count) {
      queue_.Consume(
          [this](Task& task) { std::visit([this](auto& kind) { this->Run(kind); }, task); });
      finished_->tasks.Advance(count);
    }
  }

  static void Run(CopyTask& copy) { std::memcpy(copy.target, copy.source, copy.size); }
  static void Run(KernelTask& launch) { launch.kernel(launch.arguments.data()); }
  static void Run(StampTask& stamp) { stamp.marker->time = Now(); }
  static void Run(CallbackTask& call) { call.callback(absl::OkStatus()); }
  void Run(StopTask& /*stop*/) { stopped_ = true; }
  void Run(WaitTask& wait) {
    const auto& marker = static_cast<const HostMarker&>(*wait.marker);
    marker.finished->tasks.Await(marker.target, producers_);
  }
  void Run(CompletionTask& completion) {
    executor().completions().Post(
        [done = std::move(completion.done)]() mutable { done(absl::OkStatus()); });
  }

  const std::shared_ptr<Finished> finished_;
  WorkQueue<Task> queue_;
  Spinner producers_;  // For the worker's waits on other streams.
  bool stopped_ = false;
  std::thread worker_;
};

}  // namespace

absl::StatusOr<Stream::Ptr> CreateHostStream(StreamExecutor& executor, bool may_spin) {
  try {
    return Stream::Ptr(new HostStream(executor, may_spin));
  } catch (const std::system_error& error) {
    return ResourceExhausted("cannot start a stream's thread: {}", error.what());
  }
}

}  // namespace xla_dev
