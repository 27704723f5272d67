#pragma once

#include <memory>
#include <vector>

#include "scenarios/bench/harness/scenario.h"
#include "scenarios/workloads/verified_copy.h"

// What `memory`, `duplex` and `peer` share: the copies that `check` judges, as cases.
namespace xla_dev::bench {

// One operation is a copy on each of the routes, all at once.
absl::StatusOr<std::unique_ptr<Workload>> MakeCopyWorkload(
    RuntimeTestbed& group, const std::vector<VerifiedCopy::Route>& routes, int64_t bytes,
    StreamExecutor* peer = nullptr, Params derived = {});

// `params` include "bytes".
Case PlanCopyCase(Params params);

// A group without cases that needs `buffers` buffers of `bytes` on the device.
Group PlanCopyGroup(const PlanRequest& request, int64_t bytes, int64_t buffers);

// `bytes`, or more if a GPU's L2 could hold a good part of that many.
double PastTheCache(const DeviceDescription& device, int64_t bytes);

Axis CopyBytesAxis();

// The case's throughput by the host's clock.
double BytesPerSecond(const CaseResult& result);

}  // namespace xla_dev::bench
