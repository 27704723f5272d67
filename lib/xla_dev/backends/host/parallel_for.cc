#include "xla_dev/backends/host/parallel_for.h"

#include <algorithm>
#include <atomic>
#include <memory>

#include "xla_dev/backends/host/progress.h"

namespace xla_dev::host {
namespace {

// A helper that starts late finds nothing left, and must not touch `task`, which is gone by then.
struct Job {
  Job(int64_t tasks, absl::FunctionRef<void(int64_t)> run) : count(tasks), task(run) {}

  void Work() {
    for (int64_t mine = next++; mine < count; mine = next++) {
      task(mine);
      if (++done == count) finished.Advance(1);
    }
  }

  const int64_t count;
  const absl::FunctionRef<void(int64_t)> task;
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> done = 0;
  Progress finished;
};

}  // namespace

void ParallelFor(ThreadPool* pool, int64_t count, absl::FunctionRef<void(int64_t)> task) {
  const int64_t threads =
      pool == nullptr || count == 1 ? 1 : std::min<int64_t>(pool->size(), count);
  if (threads <= 1) {
    for (int64_t i = 0; i < count; ++i) task(i);
    return;
  }
  const auto job = std::make_shared<Job>(count, task);
  const auto helpers = static_cast<int>(threads - 1);
  Spinner::CountBusyCores(helpers);
  for (int i = 0; i < helpers; ++i) pool->Schedule([job] { job->Work(); });
  job->Work();
  Spinner::CountBusyCores(-helpers);
  Spinner spinner;
  job->finished.Await(1, spinner);
}

}  // namespace xla_dev::host
