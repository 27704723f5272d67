// Streams and events.

#include <algorithm>
#include <cmath>

#include "tests/fake_cuda/driver.h"

using namespace fake_cuda;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  if (flags != CU_STREAM_NON_BLOCKING) {
    Breach("a stream was created that blocks on the default one");
  }
  auto created =
      std::make_unique<CUstream_st>(CUstream_st{&call.context(), std::make_shared<Queue>()});
  created->queue->device = call.context().device;
  std::vector<WorkQueue>& queues = call.context().work_queues;
  queues.resize(call->settings.work_queues);
  created->work_queue = &*std::ranges::min_element(queues, {}, &WorkQueue::streams);
  if (created->work_queue->streams++ == 0) created->work_queue->last = {};
  call.context().handles += 1;
  *stream = created.get();
  call->streams[*stream] = std::move(created);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  const Call call(Call::kContext);
  if (!call) return call.refusal();
  call.OwnStream(stream).context->handles -= 1;
  stream->work_queue->streams -= 1;
  call->streams.erase(stream);  // Its work goes on.
  return call.sticky_error();
}

CUresult cuStreamSynchronize(CUstream stream) {
  Call call(Call::kHealthyContext);
  return call ? call.Await(call.OwnStream(stream).end()) : call.refusal();
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data,
                             unsigned flags) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  call.Enqueue(stream, {.callback = [=](CUresult result) { callback(stream, result, data); }});
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  const Call call(Call::kHealthyContext);
  if (call) call.Enqueue(stream, {.wait = call->Find(event).point});
  return call.refusal();
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  auto created = std::make_unique<CUevent_st>(
      CUevent_st{&call.context(), (flags & CU_EVENT_DISABLE_TIMING) == 0});
  call.context().handles += 1;
  *event = created.get();
  call->events[*event] = std::move(created);
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  const Call call(Call::kContext);
  if (!call) return call.refusal();
  call->Find(event).context->handles -= 1;
  call->events.erase(event);
  return call.sticky_error();
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  if (call->Find(event).context != call.OwnStream(stream).context) return CUDA_ERROR_INVALID_HANDLE;
  call.Enqueue(stream, {});
  event->point = stream->end();
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
  const Call call(Call::kHealthyContext);
  if (!call) return call.refusal();
  return call->engine->Query(call->Find(event).point) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
  Call call(Call::kHealthyContext);
  // A copy, since the event may be recorded again meanwhile.
  return call ? call.Await(Point(call->Find(event).point)) : call.refusal();
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  const Call call(Call::kContext);
  if (!call) return call.refusal();
  for (CUevent event : {start, end}) {
    if (!call->Find(event).timed || !event->point.queue) return CUDA_ERROR_INVALID_HANDLE;
  }
  if (!start->point.reached() || !end->point.reached()) return CUDA_ERROR_NOT_READY;
  constexpr double kTick = 500;
  const double ticks =
      std::floor(end->point.clock / kTick) - std::floor(start->point.clock / kTick);
  *milliseconds = static_cast<float>(ticks * kTick / 1e6);
  return CUDA_SUCCESS;
}
