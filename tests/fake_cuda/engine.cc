#include "tests/fake_cuda/engine.h"

#include <algorithm>
#include <thread>

namespace fake_cuda {
namespace {

constexpr std::chrono::milliseconds kPatience(1);
thread_local bool on_callback_thread = false;

bool Demand(const Point& point) {
  if (point.reached() || point.queue->demanded >= point.count) return false;
  point.queue->demanded = point.count;
  return true;
}

}  // namespace

bool Point::reached() const { return !queue || queue->finished >= count; }

Engine::Engine(std::mutex& mutex, int devices) : mutex_(mutex), errors_(devices, CUDA_SUCCESS) {
  std::thread([this] { RunWork(); }).detach();
  std::thread([this] { RunCallbacks(); }).detach();
}

bool Engine::OnCallbackThread() { return on_callback_thread; }

void Engine::Enqueue(const std::shared_ptr<Queue>& queue, Operation operation) {
  if (queue->operations.empty()) busy_.push_back(queue);
  // Otherwise the engine has a timer running already.
  if (queue->demanded == queue->enqueued) work_wanted_.notify_one();
  queue->clock = std::max(queue->clock, operation.wait.clock) + operation.nanoseconds;
  if (operation.wait.queue) queue->awaited = operation.wait.queue;
  if (operation.callback) queue->callbacks_until = queue->enqueued + 1;
  queue->operations.push_back(std::move(operation));
  queue->enqueued += 1;
  last_enqueue_ = std::chrono::steady_clock::now();
}

bool Engine::Query(const Point& point) {
  if (Demand(point)) work_wanted_.notify_one();
  return point.reached();
}

void Engine::Await(Lock& lock, const Point& point) {
  while (!Query(point) && error(point.queue->device) == CUDA_SUCCESS) progressed_.wait(lock);
}

bool Engine::CallbacksFinish(Lock& lock, int device) {
  std::vector<Point> points;
  for (const auto& queue : busy_) {
    if (queue->device == device) points.push_back({queue, queue->callbacks_until});
  }
  return progressed_.wait_for(lock, std::chrono::seconds(20), [&] {
    return error(device) != CUDA_SUCCESS ||
           std::ranges::all_of(points, [&](const Point& point) { return Query(point); });
  });
}

void Engine::Kill(Lock& lock, int device) {
  progressed_.wait(lock, [&] { return !working_; });
  errors_[device] = CUDA_ERROR_UNKNOWN;
  work_wanted_.notify_one();
  progressed_.notify_all();
}

std::shared_ptr<Queue> Engine::NextRunnable() {
  for (bool demand_grew = true; demand_grew;) {
    demand_grew = false;
    // Newest first, so that a consumer which does not wait overtakes its producer.
    for (auto next = busy_.rbegin(); next != busy_.rend(); ++next) {
      const Queue& queue = **next;
      if (queue.running || queue.finished >= queue.demanded) continue;
      const Operation& operation = queue.operations.front();
      if (error(queue.device) != CUDA_SUCCESS) return *next;
      if (operation.hangs) continue;
      if (operation.wait.reached()) return *next;
      demand_grew |= Demand(operation.wait);
    }
  }
  return nullptr;
}

void Engine::RunWork() {
  Lock lock(mutex_);
  while (true) {
    const std::shared_ptr<Queue> queue = NextRunnable();
    if (!queue) {
      if (std::ranges::all_of(busy_,
                              [](const auto& one) { return one->demanded == one->enqueued; })) {
        work_wanted_.wait(lock);
      } else if (std::chrono::steady_clock::now() < last_enqueue_ + kPatience) {
        work_wanted_.wait_for(lock, kPatience);
      } else {
        for (const auto& one : busy_) one->demanded = one->enqueued;
      }
      continue;
    }
    queue->running = true;
    const Operation& operation = queue->operations.front();
    if (operation.callback) {
      at_callback_.push_back(queue);
      callback_wanted_.notify_one();
      continue;
    }
    if (operation.work && error(queue->device) == CUDA_SUCCESS) {
      working_ = true;
      lock.unlock();
      const CUresult result = operation.work();
      lock.lock();
      working_ = false;
      errors_[queue->device] = result;
    }
    Retire(*queue);
  }
}

void Engine::RunCallbacks() {
  on_callback_thread = true;
  Lock lock(mutex_);
  while (true) {
    callback_wanted_.wait(lock, [&] { return !at_callback_.empty(); });
    const std::shared_ptr<Queue> queue = std::move(at_callback_.front());
    at_callback_.pop_front();
    const Operation& operation = queue->operations.front();
    const CUresult result = error(queue->device);
    lock.unlock();
    operation.callback(result);
    lock.lock();
    Retire(*queue);
    work_wanted_.notify_one();
  }
}

void Engine::Retire(Queue& queue) {
  const Operation& operation = queue.operations.front();
  for (const auto& allocation : operation.uses) {
    if (allocation) allocation->Settle();
  }

  queue.operations.pop_front();
  queue.finished += 1;
  queue.running = false;
  std::erase_if(busy_, [](const auto& one) { return one->operations.empty(); });
  progressed_.notify_all();
}

}  // namespace fake_cuda
