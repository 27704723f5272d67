#pragma once

#include "scenarios/bench/harness/xla_testbed.h"

namespace xla_dev::bench::on_xla {

// In the order of pjrt::Semantics.
inline std::vector<std::string> SemanticsWords() {
  return {"during_call", "until_done", "zero_copy", "mutable_zero_copy"};
}

absl::StatusOr<std::unique_ptr<Workload>> SetUpTransfer(XlaTestbed& group, const Params& params);

}  // namespace xla_dev::bench::on_xla
