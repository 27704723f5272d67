#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include <absl/functional/function_ref.h>

#include "xla_dev/base/host_resources.h"
#include "xla_dev/base/thread_pool.h"

namespace xla_dev {

// More than eight threads read files no faster.
inline size_t ReadingThreads() { return std::min(ReadHostResources().cores(), 8); }

// Calls `work` with each number below `count`, on this thread and on others that end with the call.
inline void ForEachInParallel(size_t count, size_t threads, absl::FunctionRef<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  std::optional<ThreadPool> helpers;
  if (std::min(threads, count) > 1) helpers.emplace(std::min(threads, count) - 1);
  for (int i = 0; helpers && i < helpers->size(); ++i) helpers->Schedule(drain);
  drain();
}

}  // namespace xla_dev
