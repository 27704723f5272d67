#include "tests/fake_cuda/driver.h"

#include <unistd.h>

namespace fake_cuda {

thread_local CUcontext Call::current_ = nullptr;

Driver& Driver::Get() {
  static auto* const driver = new Driver;
  return *driver;
}

CUstream_st& Driver::Find(CUstream stream) const {
  if (stream == nullptr) Breach("the default stream was used");
  if (!streams.contains(stream)) Breach("a stream was used that is not alive");
  return *stream;
}

CUevent_st& Driver::Find(CUevent event) const {
  if (!events.contains(event)) Breach("an event was used that is not alive");
  return *event;
}

Call::Call(Needs needs) : lock_(driver_.mutex) {
  if (Engine::OnCallbackThread()) Breach("the driver was called from a stream callback");
  if (driver_.initialised_in != getpid()) {
    refusal_ = CUDA_ERROR_NOT_INITIALIZED;
  } else if (needs != kInitialisation && (current_ == nullptr || current_->references == 0)) {
    Breach("the driver was called without a current context");
  } else if (needs == kHealthyContext) {
    refusal_ = sticky_error();
  }
}

CUstream_st& Call::OwnStream(CUstream stream) const {
  CUstream_st& found = driver_.Find(stream);
  if (found.context != current_) Breach("a stream was used while another context is current");
  return found;
}

void Call::Enqueue(CUstream stream, Operation operation) const {
  driver_.engine->Enqueue(OwnStream(stream).queue, std::move(operation));
}

CUresult Call::Await(const Point& point) {
  driver_.engine->Await(lock_, point);
  return sticky_error();
}

}  // namespace fake_cuda
