#include "tests/fake_cuda/driver.h"

#include <unistd.h>

#include "tests/fake_cuda/load_history.h"

namespace fake_cuda {

namespace {

// Whether it is behind a callback, or waits for a queue that is.
bool IsGated(const Queue& queue) {
  std::shared_ptr<Queue> held;
  const Queue* next = &queue;
  for (int depth = 0; next != nullptr && depth < 4;
       ++depth, next = (held = next->awaited.lock()).get()) {
    if (next->finished < next->callbacks_until) return true;
  }
  return false;
}

}  // namespace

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

Call::Call(Needs needs, const char* name) : lock_(driver_.mutex) {
  if (Engine::OnCallbackThread()) Breach("the driver was called from a stream callback");
  if (driver_.initialised_in != getpid()) {
    refusal_ = CUDA_ERROR_NOT_INITIALIZED;
  } else if (needs != kInitialisation && (current_ == nullptr || current_->references == 0)) {
    Breach("the driver was called without a current context");
  } else if (needs == kHealthyContext) {
    refusal_ = sticky_error();
  }
  ++driver_.calls[name];
  if (++driver_.calls[""] == driver_.settings.failing_call) Fail(name);
}

// A call that asks for something can be refused. One that waits, frees or chooses the context only
// fails when the context has died.
void Call::Fail(std::string_view name) {
  const auto is = [&](const char* part) { return name.find(part) != std::string_view::npos; };
  const bool gives_back = is("Free") || is("Destroy") || is("Unload") || is("Release");
  if (!gives_back && !is("Synchronize") && !is("Query") && !is("SetCurrent")) {
    refusal_ = is("Alloc") ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_OPERATING_SYSTEM;
    return;
  }
  for (int device = 0; device < driver_.settings.devices; ++device)
    driver_.engine->Kill(lock_, device);
  if (!gives_back && !is("SetCurrent")) refusal_ = CUDA_ERROR_UNKNOWN;
}

CUstream_st& Call::OwnStream(CUstream stream) const {
  CUstream_st& found = driver_.Find(stream);
  if (found.context != current_) Breach("a stream was used while another context is current");
  return found;
}

void Call::NoteProduct(bool by_cublas) const {
  if (Has("power_by_load"))
    LoadHistory(driver_.settings.CardOf(current_->device)).NoteProduct(by_cublas);
}

void Call::Enqueue(CUstream stream, Operation operation) const {
  const CUstream_st& own = OwnStream(stream);
  // The device sits idle while the host enqueues, unless it is waiting for the host anyway.
  constexpr double kSlowCall = 20'000;
  if (Has("slow_host") && operation.work && !IsGated(*own.queue))
    operation.nanoseconds += kSlowCall;
  if (Has("power_by_load") && operation.work) {
    operation.work = [work = std::move(operation.work),
                      card = &driver_.settings.CardOf(current_->device)] {
      const CUresult result = work();
      LoadHistory(*card).NoteWork();
      return result;
    };
  }
  Point& last = own.work_queue->last;
  if (last.queue && last.queue != own.queue) driver_.engine->Enqueue(own.queue, {.wait = last});
  driver_.engine->Enqueue(own.queue, std::move(operation));
  last = own.end();
}

bool Call::Touch(uint64_t address, size_t size) const {
  auto& cached = current_->cached;
  const bool held = std::erase(cached, std::pair(address, size)) > 0;
  cached.emplace_back(address, size);
  size_t total = 0;
  for (const auto& entry : cached) total += std::max<size_t>(entry.second, 4096);
  for (; total > kCacheBytes; cached.pop_front())
    total -= std::max<size_t>(cached.front().second, 4096);
  return held;
}

CUresult Call::Await(const Point& point) {
  driver_.engine->Await(lock_, point);
  return sticky_error();
}

}  // namespace fake_cuda

// For tests, which find it with dlsym. "" gives the calls of all functions.
extern "C" int64_t FakeCudaCalls(const char* name) {
  fake_cuda::Driver& driver = fake_cuda::Driver::Get();
  const fake_cuda::Lock lock(driver.mutex);
  const auto found = driver.calls.find(name);
  return found == driver.calls.end() ? 0 : found->second;
}
