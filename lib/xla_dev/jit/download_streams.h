#pragma once

#include <memory>
#include <vector>

#include "xla_dev/base/mutex.h"
#include "xla_dev/runtime/stream_pool.h"

namespace xla_dev {

// The streams that a device's downloads have borrowed. Thread-safe.
//
// A download must never wait behind one whose producer is slower than its own. But a GPU has only a
// few work queues, and streams beyond those wait for each other. So downloads share a stream where
// that adds no wait: those of one producer always do, and past four streams, so do later ones of
// the same stream of producers.
class DownloadStreams {
 public:
  using Loan = std::shared_ptr<const StreamPool::Lease>;

  DownloadStreams(StreamBorrower borrower, int ordinal)
      : borrower_(std::move(borrower)), ordinal_(ordinal) {}

  // For a download of what is defined by `producer`.
  absl::StatusOr<Loan> Borrow(const Event& producer);

 private:
  struct InUse {
    std::weak_ptr<const StreamPool::Lease> loan;
    Event producer;  // The latest that it waits for.
  };

  Loan Share(const Event& producer);

  const StreamBorrower borrower_;
  const int ordinal_;
  Mutex mutex_;
  std::vector<InUse> in_use_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev
