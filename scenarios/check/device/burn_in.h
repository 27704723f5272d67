#pragma once

#include <memory>
#include <vector>

#include "scenarios/check/probes.h"
#include "scenarios/workloads/verified_matmul.h"

namespace xla_dev::check {

// Keeps a device busy with matrix products, and beside them with copies, all verified.
class BurnIn {
 public:
  static absl::StatusOr<std::unique_ptr<BurnIn>> Create(StreamExecutor& executor);

  // Gives the products' floating-point operations a second, by the device's clock.
  absl::StatusOr<double> RunUntil(Nanos until, Heartbeat heartbeat);

 private:
  absl::StatusOr<double> RunBatch();

  std::vector<std::unique_ptr<VerifiedMatmul>> products_;
  VerifiedCopies copies_;
  int batch_ = 1;
};

}  // namespace xla_dev::check
