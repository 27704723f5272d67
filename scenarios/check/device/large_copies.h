#pragma once

#include <memory>
#include <vector>

#include "scenarios/check/probe.h"
#include "scenarios/workloads/verified_copy.h"

// What the probes of memory, links and peers measure bandwidth with.
namespace xla_dev::check {

// A copy that is large enough for the link or the memory to set the pace, with its data laid down.
absl::StatusOr<std::unique_ptr<VerifiedCopy>> CreateLargeCopy(StreamExecutor& executor,
                                                              VerifiedCopy::Route route,
                                                              StreamExecutor* peer = nullptr);

// Rates are in bytes a second, by the device's clock.
struct CopyRates {
  std::vector<double> each;
  double together = 0;
};

// Runs the copies at once, and verifies them. They repeat until the time `until` at least, so that
// other devices' copies overlap them.
absl::StatusOr<CopyRates> TimeLargeCopies(const std::vector<VerifiedCopy*>& copies, Nanos until,
                                          Heartbeat heartbeat);

}  // namespace xla_dev::check
