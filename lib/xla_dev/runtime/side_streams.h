#pragma once

#include <vector>

#include <absl/functional/function_ref.h>

#include "xla_dev/runtime/run_options.h"

namespace xla_dev {

// The streams that one run borrows for independent work.
class SideStreams {
 public:
  SideStreams(const RunOptions& options, Stream& main) : options_(options), main_(main) {}

  // It starts after what the main stream holds now.
  absl::StatusOr<Stream*> Borrow();

  // Has the main stream wait for them, and gives them back. A failed stream waits for nothing, so
  // after a failure `record_use` is given the end of each, for the run's memory to remember.
  absl::Status Rejoin(absl::FunctionRef<void(const Event&)> record_use);

 private:
  const RunOptions& options_;
  Stream& main_;
  std::vector<StreamPool::Lease> borrowed_;
};

}  // namespace xla_dev
