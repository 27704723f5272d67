#include "xla_dev/jit/download_streams.h"

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<DownloadStreams::Loan> DownloadStreams::Borrow(const Event& producer) {
  if (Loan shared = Share(producer)) return shared;
  XLA_DEV_ASSIGN_OR_RETURN(StreamPool::Lease lease, borrower_(ordinal_));
  Loan loan = std::make_shared<StreamPool::Lease>(std::move(lease));
  const MutexLock lock(mutex_);
  in_use_.push_back({loan, producer});
  return loan;
}

DownloadStreams::Loan DownloadStreams::Share(const Event& producer) {
  constexpr size_t kEnoughStreams = 4;
  const MutexLock lock(mutex_);
  std::erase_if(in_use_, [](const InUse& one) { return one.loan.expired(); });
  for (InUse& one : in_use_) {
    if (!producer.Covers(one.producer)) continue;
    if (in_use_.size() < kEnoughStreams && !one.producer.Covers(producer)) continue;
    Loan loan = one.loan.lock();
    if (!loan || !(*loan)->ok()) continue;
    one.producer = producer;
    return loan;
  }
  return nullptr;
}

}  // namespace xla_dev
