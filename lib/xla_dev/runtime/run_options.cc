#include "xla_dev/runtime/run_options.h"

#include "xla_dev/base/status.h"

namespace xla_dev {

absl::StatusOr<StreamPool::Lease> RunOptions::BorrowStream(int ordinal) const {
  if (!stream_borrower) return Unimplemented("these run options have no stream borrower");
  return stream_borrower(ordinal);
}

}  // namespace xla_dev
