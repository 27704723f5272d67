#include "xla_dev/runtime/side_streams.h"

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<Stream*> SideStreams::Borrow() {
  XLA_DEV_ASSIGN_OR_RETURN(StreamPool::Lease lease,
                           options_.BorrowStream(main_.executor().ordinal()));
  XLA_DEV_RETURN_IF_ERROR(lease->WaitFor(main_));
  return borrowed_.emplace_back(std::move(lease)).get();
}

absl::Status SideStreams::Rejoin(absl::FunctionRef<void(const Event&)> record_use) {
  absl::Status status;
  for (const StreamPool::Lease& lease : borrowed_) {
    const Event finished = lease->RecordEvent();
    status.Update(main_.WaitFor(finished));
    if (!status.ok()) record_use(finished);
  }
  borrowed_.clear();
  return status;
}

}  // namespace xla_dev
