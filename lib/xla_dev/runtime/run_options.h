#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "xla_dev/base/thread_pool.h"
#include "xla_dev/runtime/caching_allocator.h"
#include "xla_dev/runtime/stream_pool.h"

namespace xla_dev {

// Where an executable runs, and with what. Everything pointed to must outlive the run.
struct RunOptions {
  static constexpr int kUnset = -1;

  // The device is the stream's, else `device_ordinal`, else the default. Set one at most.
  Stream* stream = nullptr;
  int device_ordinal = kUnset;

  CachingAllocator* allocator = nullptr;
  ThreadPool* intra_op_thread_pool = nullptr;
  uint64_t rng_seed = 0;
  StreamBorrower stream_borrower;

  // Unimplemented without a borrower.
  absl::StatusOr<StreamPool::Lease> BorrowStream(int ordinal) const;
};

}  // namespace xla_dev
