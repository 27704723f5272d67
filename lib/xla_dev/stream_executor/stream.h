#pragma once

#include <atomic>
#include <memory>

#include <absl/functional/any_invocable.h>
#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "xla_dev/base/host_buffer.h"
#include "xla_dev/base/status_future.h"
#include "xla_dev/stream_executor/device_memory.h"
#include "xla_dev/stream_executor/event.h"
#include "xla_dev/stream_executor/kernel.h"
#include "xla_dev/stream_executor/trace_log.h"

namespace xla_dev {

// Runs work on a device in the order it was enqueued. Only waits order different streams.
// Thread-safe.
//
// An operation that is rejected, or that fails, fails the stream for good. The first error is
// kept, and new device work is refused with it. Work already queued may still run, since a GPU
// cannot cancel it: its outputs are undefined, and its events and completions carry the error.
//
// Memory that an operation touches must stay alive and undisturbed until the operation finishes.
// This class holds the rules; a back end supplies the Do… functions.
class Stream {
 public:
  using HostCallback = absl::AnyInvocable<absl::Status(const absl::Status&)>;

  // Drains the stream. In a callback or a completion, which must not wait, it retires the stream.
  struct Deleter {
    void operator()(Stream* stream) const;
  };
  using Ptr = std::unique_ptr<Stream, Deleter>;

  // Has the stream destroyed once it has drained, without waiting for that.
  static void Retire(Ptr stream);

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  StreamId id() const { return id_; }
  StreamExecutor& executor() const { return executor_; }
  bool ok() const { return health_->ok(); }
  absl::Status status() const { return health_->status(); }

  // Each copies as many bytes as its host side, or else its source, has. With pageable host memory
  // a driver may make the caller wait.
  absl::Status CopyToDevice(ConstBytes source, DeviceMemory target);
  absl::Status CopyToHost(DeviceMemory source, Bytes target);
  absl::Status CopyOnDevice(DeviceMemory source, DeviceMemory target);
  // `target` is on `peer`, another device of the platform.
  absl::Status CopyToPeer(DeviceMemory source, StreamExecutor& peer, DeviceMemory target);

  absl::Status Launch(const Kernel& kernel, LaunchDimensions dimensions, KernelArguments arguments);

  // On cuda, the CUstream, which is also a cudaStream_t, of the device's primary context. Null on
  // host, where a Callback runs your own code. The stream owns it: never destroy or capture it.
  virtual void* native_handle() const { return nullptr; }

  // For a kernel or a library of your own. Calls `enqueue` now with the native handle, with the
  // device's context current, and under the rules of any operation: an error fails the stream.
  // `enqueue` must not wait for the device. Unimplemented on host. A trace shows `name`.
  absl::Status EnqueueNative(absl::FunctionRef<absl::Status(void* handle)> enqueue,
                             std::string_view name = "library call");

  // Captures the work enqueued so far. On a failed stream the event carries the error.
  Event RecordEvent(Timing timing = Timing::kOff);

  // Later work waits for the event, or for what `other` holds now, and inherits its failure.
  absl::Status WaitFor(const Event& event);
  absl::Status WaitFor(Stream& other);

  // Waits without inheriting a failure: for reusing memory whose contents no longer matter.
  absl::Status OrderAfter(const Event& event);

  // Runs `callback` after earlier work and before later work, exactly once, even on a failed
  // stream. It is given the status of the earlier work, and an error it returns fails the stream.
  // It must not use the device, and may hold up the callbacks of other streams. The one refusal,
  // after which it never runs, is of a call from another callback.
  absl::Status Callback(HostCallback callback);

  // Calls `done` on a thread of the runtime, exactly once, when earlier work has finished. A
  // device's completions run one at a time, and later work does not wait for them. They may enqueue
  // work, but not wait for any.
  void OnCompletion(DoneCallback done);

  // Returns the stream's status once earlier work has finished and its callbacks are destroyed.
  // Completions may still be on their way: see StreamExecutor::AwaitCompletions.
  absl::Status BlockHostUntilDone();

 protected:
  explicit Stream(StreamExecutor& executor);
  virtual ~Stream();  // The stream has drained by then.

  const std::shared_ptr<StreamHealth>& health() const { return health_; }

  // Arguments are checked, and copies are not empty.
  virtual absl::Status DoCopyToDevice(ConstBytes source, uint64_t target) = 0;
  virtual absl::Status DoCopyToHost(uint64_t source, Bytes target) = 0;
  virtual absl::Status DoCopyOnDevice(DeviceMemory source, uint64_t target) = 0;
  virtual absl::Status DoLaunch(const Kernel& kernel, LaunchDimensions dimensions,
                                KernelArguments arguments) = 0;
  virtual absl::StatusOr<std::shared_ptr<const Marker>> DoMark(Timing timing) = 0;
  virtual absl::Status DoWait(const std::shared_ptr<const Marker>& marker) = 0;
  // Calls `callback` exactly once, with the device's status, whatever goes wrong.
  virtual void DoCallback(DoneCallback callback) = 0;
  // Has the completion queue call `done`, exactly once, with the status at `place` in `health()`,
  // or else the device's.
  virtual void DoOnCompletion(StreamHealth::Place place, DoneCallback done) = 0;
  virtual absl::Status DoSynchronize() = 0;
  virtual absl::Status DoCopyToPeer(DeviceMemory source, StreamExecutor& peer, uint64_t target);
  virtual absl::Status DoEnqueueNative(absl::FunctionRef<absl::Status(void*)> enqueue);

 private:
  template <typename Operation>
  absl::Status Enqueue(const Operation& operation);

  // Runs `operation`, between two timed markers if a tracer is on.
  template <typename Operation>
  absl::Status Traced(const TraceLabel& label, const Operation& operation);
  absl::Status Trace(const TraceLabel& label, absl::FunctionRef<absl::Status()> operation);

  // A closure may own its stream and run before the call that enqueues it has returned. This counts
  // such calls, and Destroy waits for them.
  class Handover;
  void Destroy();

  StreamExecutor& executor_;
  const StreamId id_;
  std::atomic<int> handovers_ = 0;
  std::atomic<uint64_t> events_recorded_ = 0;
  const std::shared_ptr<StreamHealth> health_ = std::make_shared<StreamHealth>();
};

}  // namespace xla_dev
