#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include <absl/functional/function_ref.h>

#include "xla_dev/base/host_resources.h"

namespace xla_dev {

// As many as pay for reading files.
inline size_t ReadingThreads() { return std::min(ReadHostResources().cores(), 8); }

// Calls `work` with each number below `count`, on this thread and on others that end with the call.
inline void ForEachInParallel(size_t count, size_t threads, absl::FunctionRef<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> helpers;
  for (size_t i = 1; i < std::min(threads, count); ++i) helpers.push_back(std::async(drain));
  drain();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace xla_dev
