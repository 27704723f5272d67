#include "xla_dev/backends/host/host_platform.h"
#include "xla_dev/backends/host/task_queue.h"
#include "xla_dev/base/status.h"

namespace xla_dev {
namespace host {
namespace {

class HostStream final : public Stream {
 public:
  HostStream(StreamExecutor& executor, Scheduler& scheduler)
      : Stream(executor), queue_(scheduler, executor.completions(), *health()) {}

 private:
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
    marker->finished = queue_.finished();
    marker->target = queue_.pushed();
    return marker;
  }

  absl::Status DoWait(const std::shared_ptr<const Marker>& marker) override {
    const auto& own = static_cast<const HostMarker&>(*marker);
    if (own.Reached()) return absl::OkStatus();
    return Push(WaitTask{&own.finished->tasks, own.target, marker});
  }

  void DoCallback(DoneCallback callback) override {
    queue_.Push(CallbackTask{std::move(callback)});
  }

  void DoOnCompletion(StreamHealth::Place place, DoneCallback done) override {
    queue_.Push(CompletionTask{place, std::move(done)});
  }

  absl::Status DoSynchronize() override {
    queue_.finished()->Await(queue_.pushed());
    return absl::OkStatus();
  }

  template <typename Kind>
  absl::Status Push(Kind&& task) {
    queue_.Push(std::forward<Kind>(task));
    return absl::OkStatus();
  }

  TaskQueue queue_;
};

}  // namespace
}  // namespace host

Stream::Ptr CreateHostStream(StreamExecutor& executor, host::Scheduler& scheduler) {
  return Stream::Ptr(new host::HostStream(executor, scheduler));
}

}  // namespace xla_dev
