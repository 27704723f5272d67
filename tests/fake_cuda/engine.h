#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include <cuda.h>

#include "tests/fake_cuda/memory.h"

namespace fake_cuda {

using Lock = std::unique_lock<std::mutex>;
struct Queue;

// What an event captured: the first `count` operations of a queue.
struct Point {
  std::shared_ptr<Queue> queue;
  uint64_t count = 0;
  double clock = 0;  // The virtual clock after them.

  bool reached() const;
};

struct Operation {
  std::function<CUresult()> work;  // Runs without the lock. An error kills the device.
  std::function<void(CUresult)> callback;
  std::vector<std::shared_ptr<Allocation>> uses;
  Point wait;

  double nanoseconds = 0;  // On the virtual clock.
  bool hangs = false;
};

// A stream's operations.
struct Queue {
  int device = 0;
  std::deque<Operation> operations;
  uint64_t enqueued = 0;
  uint64_t finished = 0;
  uint64_t demanded = 0;
  bool running = false;
  double clock = 0;              // After all that has been enqueued.
  std::weak_ptr<Queue> awaited;  // By its latest wait.
  uint64_t callbacks_until = 0;  // The count of operations up to its latest callback.
};

// Runs queued work as late as a driver may: only what someone is waiting or asking for, until a
// millisecond has passed without new work. One thread runs all work, and another all callbacks.
// Every function needs the mutex held.
class Engine {
 public:
  // Its threads never end, so neither may it.
  Engine(std::mutex& mutex, int devices);

  void Enqueue(const std::shared_ptr<Queue>& queue, Operation operation);

  // Asks for the work to be done, and says whether it has been.
  bool Query(const Point& point);

  // Returns early if the device dies, as a driver may.
  void Await(Lock& lock, const Point& point);

  // Whether the callbacks that the device has now return within some seconds.
  bool CallbacksFinish(Lock& lock, int device);

  // Gives the device a sticky error, once the work that is running has stopped.
  void Kill(Lock& lock, int device);

  // The sticky error of a device.
  CUresult error(int device) const { return errors_[device]; }

  static bool OnCallbackThread();

 private:
  void RunWork();
  void RunCallbacks();
  std::shared_ptr<Queue> NextRunnable();
  void Retire(Queue& queue);

  std::mutex& mutex_;
  std::condition_variable work_wanted_;
  std::condition_variable callback_wanted_;
  std::condition_variable progressed_;
  std::vector<std::shared_ptr<Queue>> busy_;
  std::deque<std::shared_ptr<Queue>> at_callback_;
  std::vector<CUresult> errors_;
  bool working_ = false;
  std::chrono::steady_clock::time_point last_enqueue_;
};

}  // namespace fake_cuda
