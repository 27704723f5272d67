#include "xla_dev/stream_executor/stream.h"

#include <atomic>
#include <thread>
#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/stream_executor.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {
namespace {

StreamId NextStreamId() {
  static std::atomic<StreamId> last = 0;
  return ++last;
}

absl::Status CheckFits(size_t bytes, DeviceMemory region) {
  if (bytes == 0 || (!region.is_null() && bytes <= region.size)) return absl::OkStatus();
  return InvalidArgument("a copy of {} bytes does not fit a device region of {}", bytes,
                         region.is_null() ? 0 : region.size);
}

}  // namespace

Stream::Stream(StreamExecutor& executor) : executor_(executor), id_(NextStreamId()) {
  ++executor_.streams_;
}

Stream::~Stream() { --executor_.streams_; }

class Stream::Handover {
 public:
  explicit Handover(Stream& stream) : count_(stream.handovers_) { ++count_; }
  ~Handover() { --count_; }

 private:
  std::atomic<int>& count_;
};

void Stream::Destroy() {
  while (handovers_ > 0) std::this_thread::yield();
  delete this;
}

void Stream::Deleter::operator()(Stream* stream) const {
  if (CurrentThreadRole() != ThreadRole::kOrdinary) return Retire(Ptr(stream));
  stream->BlockHostUntilDone().IgnoreError();
  stream->Destroy();
}

void Stream::Retire(Ptr stream) {
  if (!stream) return;
  // Starts as a completion, because a callback may not enqueue.
  CompletionQueue& completions = stream->executor_.completions();
  completions.Post([retired = stream.release(), hold = completions.Hold()]() mutable {
    retired->OnCompletion(
        [retired, held = std::move(hold)](const absl::Status&) { retired->Destroy(); });
  });
}

template <typename Operation>
absl::Status Stream::Enqueue(const Operation& operation) {
  XLA_DEV_RETURN_IF_ERROR(CheckMayUseDevice());
  if (!ok()) return status();
  absl::Status result = operation();
  health_->Fail(result);
  return result;
}

template <typename Operation>
absl::Status Stream::Traced(const TraceLabel& label, const Operation& operation) {
  if (executor_.traced_.load(std::memory_order_relaxed)) [[unlikely]] {
    return Trace(label, operation);
  }
  return operation();
}

// A marker that cannot be had costs the trace a span, and the operation nothing.
absl::Status Stream::Trace(const TraceLabel& label, absl::FunctionRef<absl::Status()> operation) {
  const std::shared_ptr<TraceLog> log = executor_.trace_log();
  if (!log || !log->Admit()) return operation();
  const auto begin = DoMark(Timing::kOn);
  XLA_DEV_RETURN_IF_ERROR(operation());
  const auto end = DoMark(Timing::kOn);
  if (begin.ok() && end.ok()) log->AddOperation(id_, label, *begin, *end);
  return absl::OkStatus();
}

absl::Status Stream::EnqueueNative(absl::FunctionRef<absl::Status(void*)> enqueue,
                                   std::string_view name) {
  const TraceLabel label{.kind = "kernel", .kernel = name};
  return Enqueue([&] { return Traced(label, [&] { return DoEnqueueNative(enqueue); }); });
}

absl::Status Stream::DoEnqueueNative(absl::FunctionRef<absl::Status(void*)> /*enqueue*/) {
  return Unimplemented("this back end has no native stream; run your code in a Callback");
}

absl::Status Stream::CopyToDevice(ConstBytes source, DeviceMemory target) {
  return Enqueue([&] {
    XLA_DEV_RETURN_IF_ERROR(CheckFits(source.size(), target));
    if (source.empty()) return absl::OkStatus();
    return Traced({"upload", source.size()},
                  [&] { return DoCopyToDevice(source, target.address); });
  });
}

absl::Status Stream::CopyToHost(DeviceMemory source, Bytes target) {
  return Enqueue([&] {
    XLA_DEV_RETURN_IF_ERROR(CheckFits(target.size(), source));
    if (target.empty()) return absl::OkStatus();
    return Traced({"download", target.size()},
                  [&] { return DoCopyToHost(source.address, target); });
  });
}

absl::Status Stream::CopyOnDevice(DeviceMemory source, DeviceMemory target) {
  return Enqueue([&] {
    XLA_DEV_RETURN_IF_ERROR(CheckFits(source.size, source));
    XLA_DEV_RETURN_IF_ERROR(CheckFits(source.size, target));
    if (source.size == 0 || source.address == target.address) return absl::OkStatus();
    if (source.address < target.address + source.size &&
        target.address < source.address + source.size) {
      return InvalidArgument("the source and the target of a copy overlap");
    }
    return Traced({"copy", source.size}, [&] { return DoCopyOnDevice(source, target.address); });
  });
}

absl::Status Stream::CopyToPeer(DeviceMemory source, StreamExecutor& peer, DeviceMemory target) {
  return Enqueue([&] {
    if (&peer == &executor_ || &peer.platform() != &executor_.platform()) {
      return InvalidArgument("a peer must be another device of the same platform");
    }
    XLA_DEV_RETURN_IF_ERROR(CheckFits(source.size, source));
    XLA_DEV_RETURN_IF_ERROR(CheckFits(source.size, target));
    if (source.size == 0) return absl::OkStatus();
    return Traced({"peer copy", source.size},
                  [&] { return DoCopyToPeer(source, peer, target.address); });
  });
}

absl::Status Stream::DoCopyToPeer(DeviceMemory /*source*/, StreamExecutor& /*peer*/,
                                  uint64_t /*target*/) {
  return Unimplemented("this back end cannot copy between devices");
}

absl::Status Stream::Launch(const Kernel& kernel, LaunchDimensions dimensions,
                            KernelArguments arguments) {
  return Enqueue([&] {
    if (kernel.executor != &executor_) {
      return InvalidArgument("kernel {} was loaded on another device", kernel.name);
    }
    if (arguments.size() != kernel.parameter_count) {
      return InvalidArgument("kernel {} takes {} arguments, not {}", kernel.name,
                             kernel.parameter_count, arguments.size());
    }
    return Traced({.kind = "kernel", .kernel = kernel.name},
                  [&] { return DoLaunch(kernel, dimensions, arguments); });
  });
}

Event Stream::RecordEvent(Timing timing) {
  Event event;
  event.executor_ = &executor_;
  event.stream_id_ = id_;
  event.timing_ = timing;
  if (const absl::Status refusal = CheckMayUseDevice(); !refusal.ok()) {
    auto refused = std::make_shared<StreamHealth>();
    refused->Fail(refusal);
    event.place_ = refused->End();
    event.health_ = std::move(refused);
    return event;
  }
  // Taken first, so that the place counts no callback which comes after the marker.
  event.place_ = health_->End();
  event.health_ = health_;
  event.sequence_ = ++events_recorded_;
  if (const auto log = executor_.trace_log()) log->AddRecord(id_, event.sequence_);
  if (auto marker = DoMark(timing); marker.ok()) {
    event.marker_ = *std::move(marker);
  } else {
    // An event without a marker counts as finished, so the work before it has to be.
    DoSynchronize().IgnoreError();
    health_->Fail(marker.status());
    event.place_.failed = true;
  }
  return event;
}

absl::Status Stream::OrderAfter(const Event& event) {
  return Enqueue([&] {
    if (!event.marker_ || event.stream_id_ == id_) return absl::OkStatus();
    if (&event.executor_->platform() != &executor_.platform()) {
      return InvalidArgument("a stream cannot wait for an event of another platform");
    }
    if (const auto log = executor_.trace_log())
      log->AddWait(id_, event.stream_id_, event.sequence_);
    return DoWait(event.marker_);
  });
}

absl::Status Stream::WaitFor(const Event& event) {
  XLA_DEV_RETURN_IF_ERROR(OrderAfter(event));
  if (!event.recorded() || event.health_ == health_) return absl::OkStatus();
  if (event.health_->IsSettled(event.place_)) {
    return Enqueue([&] { return event.health_->StatusAt(event.place_); });
  }
  // A callback before the event has yet to run and may fail, so look again once the wait is over.
  return Callback([health = event.health_, place = event.place_](const absl::Status&) {
    return health->StatusAt(place);
  });
}

absl::Status Stream::WaitFor(Stream& other) { return WaitFor(other.RecordEvent()); }

absl::Status Stream::Callback(HostCallback callback) {
  XLA_DEV_RETURN_IF_ERROR(CheckMayUseDevice());
  const Handover handover(*this);
  DoneCallback guarded = [health = health_, place = health_->BeginCallback(),
                          run = std::move(callback)](const absl::Status& device_status) mutable {
    const ScopedThreadRole role(ThreadRole::kCallback);
    absl::Status status = health->StatusAt(place);
    status.Update(device_status);
    status.Update(run(status));
    run = nullptr;
    health->FinishCallback(place, status);
  };
  return Traced({"callback"}, [&] {
    DoCallback(std::move(guarded));
    return absl::OkStatus();
  });
}

void Stream::OnCompletion(DoneCallback done) {
  if (absl::Status refusal = CheckMayUseDevice(); !refusal.ok()) {
    executor_.completions().Post([refusal, tell = std::move(done)]() mutable { tell(refusal); });
    return;
  }
  const Handover handover(*this);
  DoOnCompletion(health_->End(), std::move(done));
}

absl::Status Stream::BlockHostUntilDone() {
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  const uint64_t callbacks = health_->End().callbacks;
  if (const absl::Status device_status = DoSynchronize(); !device_status.ok()) {
    health_->Fail(device_status);
    // A dead device answers at once, perhaps before it has delivered the callbacks.
    while (!health_->IsSettled({.callbacks = callbacks})) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
  return status();
}

}  // namespace xla_dev
