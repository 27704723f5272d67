#include <condition_variable>
#include <ctime>
#include <deque>
#include <mutex>
#include <thread>

#include "reports/stats/statistics.h"
#include "tests/perf/ratio.h"
#include "xla_dev/base/affinity.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev {
namespace {

// The design of XLA's host stream: closures behind a mutex, which a thread drains in batches.
class LockedQueue {
 public:
  ~LockedQueue() { Push(nullptr); }

  void Push(std::function<void()> task) {
    std::unique_lock lock(mutex_);
    const bool was_empty = tasks_.empty();
    tasks_.push_back(std::move(task));
    lock.unlock();
    if (was_empty) filled_.notify_one();
  }

  // The work of LaunchStep, with its three arguments.
  void PushStep() {
    Push([word = &word_, multiplier = uint64_t{kMultiplier}, increment = uint64_t{kIncrement}] {
      *word = *word * multiplier + increment;
    });
    ++pushed_;
  }

  void Wait() {
    std::unique_lock lock(mutex_);
    drained_.wait(lock, [&] { return finished_ == pushed_; });
  }

 private:
  void Work() {
    std::unique_lock lock(mutex_);
    for (std::deque<std::function<void()>> batch;; batch.clear()) {
      filled_.wait(lock, [&] { return !tasks_.empty(); });
      batch.swap(tasks_);
      lock.unlock();
      for (const std::function<void()>& task : batch) {
        if (!task) return;
        task();
      }
      lock.lock();
      finished_ += batch.size();
      drained_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable drained_;
  std::deque<std::function<void()>> tasks_;
  size_t pushed_ = 0;
  size_t finished_ = 0;
  alignas(128) uint64_t word_ = 0;
  std::jthread worker_{[this] { Work(); }};
};

// A stream and its baseline, whose thread runs on `cpus`. The stream's worker runs where it is put.
struct StreamPair {
  StreamPair(StreamExecutor& device, const std::vector<int>& cpus)
      : executor(device), word(device.Allocate(4096).value()) {
    stream = device.CreateStream().value();
    const ScopedAffinity inherited(cpus);
    queue = std::make_unique<LockedQueue>();
  }
  ~StreamPair() { executor.Deallocate(word); }

  void RoundTrip(bool ours) const {
    if (!ours) return queue->PushStep(), queue->Wait();
    Require(LaunchStep(*stream, word));
    Require(stream->BlockHostUntilDone());
  }

  double MedianRoundTrip(bool ours) const {
    std::vector<double> times(300);
    for (double& time : times) time = MeanTime(1, [&] { RoundTrip(ours); });
    return Median(times);
  }

  double Enqueue(bool ours, int count) const {
    return MeanTime(1,
                    [&] {
                      for (int i = 0; i < count; ++i)
                        ours ? Require(LaunchStep(*stream, word)) : queue->PushStep();
                      RoundTrip(ours);
                    }) /
           count;
  }

  StreamExecutor& executor;
  DeviceMemory word;
  Stream::Ptr stream;
  std::unique_ptr<LockedQueue> queue;
};

// The mean of what `count` threads measure at once.
double OnThreads(size_t count, const std::function<double(size_t)>& measure) {
  std::vector<double> times(count);
  {
    std::vector<std::jthread> threads;
    for (size_t i = 0; i < count; ++i) threads.emplace_back([&, i] { times[i] = measure(i); });
  }
  return Mean(times);
}

void MeasureIdling(const std::deque<StreamPair>& pairs) {
  for (const StreamPair& pair : pairs) pair.RoundTrip(true);
  const std::clock_t before = std::clock();
  const double seconds =
      MeanTime(1, [] { std::this_thread::sleep_for(std::chrono::seconds(1)); }) / kSecond;
  PrintFigure("Share of a core used while idle",
              static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / seconds, 0.01);
}

}  // namespace

void MeasureStreams(Backend& backend) {
  StreamExecutor& executor = *backend.stream_executor(0).value();
  const std::vector<int> cpus = AllowedCpus();
  const auto round_trips = [](const std::string& name, double target, const StreamPair& pair) {
    PrintRatio(
        name, target, [&] { return pair.MedianRoundTrip(true); },
        [&] { return pair.MedianRoundTrip(false); });
  };
  if (cpus.size() == 1)
    return round_trips("Round trip on one core, p50", 1 / 1.5, StreamPair(executor, cpus));
  {
    const StreamPair pair(executor, {cpus.back()});
    const ScopedAffinity here({cpus.front()});
    round_trips("Round trip across cores, p50", 10, pair);
    constexpr int kBurst = 20'000;
    PrintRatio(
        "Enqueue and drain", 1.5, [&] { return pair.Enqueue(true, kBurst); },
        [&] { return pair.Enqueue(false, kBurst); });
    const int64_t before = HeapAllocations();
    for (int i = 0; i < 1000; ++i) pair.Enqueue(true, 1000);
    PrintFigure("Allocations for each enqueued operation",
                static_cast<double>(HeapAllocations() - before) / 1e6, 0.001);
  }
  std::deque<StreamPair> pairs;
  while (pairs.size() < 4 * cpus.size()) pairs.emplace_back(executor, cpus);
  const auto crowded = [&](bool ours) {
    return OnThreads(pairs.size(),
                     [&](size_t i) { return MeanTime(300, [&] { pairs[i].RoundTrip(ours); }); });
  };
  PrintRatio(
      "Round trip with 4 busy streams a core", 1 / 1.5, [&] { return crowded(true); },
      [&] { return crowded(false); });
  MeasureIdling(pairs);
}

void MeasurePool(Backend& backend) {
  StreamExecutor& executor = *backend.stream_executor(0).value();
  StreamPool pool(executor);
  Require(pool.Prime(2));
  std::mutex mutex;
  std::vector<Stream::Ptr> shelf(2);
  for (Stream::Ptr& stream : shelf) stream = executor.CreateStream().value();
  const auto from_vector = [&] {
    std::unique_lock lock(mutex);
    Stream::Ptr stream = std::move(shelf.back());
    shelf.pop_back();
    lock.unlock();
    lock.lock();
    shelf.push_back(std::move(stream));
  };
  const std::vector<int> cpus = AllowedCpus();
  for (const size_t threads : {1, 2}) {
    const auto time = [&](const auto& loan) {
      return OnThreads(threads, [&](size_t i) {
        const ScopedAffinity apart({cpus[i % cpus.size()]});
        return MeanTime(300'000, loan);
      });
    };
    PrintRatio(
        threads == 1 ? "Pool loan, alone" : "Pool loan, two threads", threads == 1 ? 1 : 3,
        [&] { return time([&] { pool.Borrow().value(); }); }, [&] { return time(from_vector); });
  }
}

}  // namespace xla_dev
