#pragma once

#include <memory>
#include <vector>

#include "scenarios/check/probes.h"
#include "scenarios/workloads/verified_matmul.h"

namespace xla_dev::check {

// Keeps a device busy with matrix products, plain and on its tensor cores in turn, and beside them
// with copies, all verified.
class BurnIn {
 public:
  // `peer` may be null.
  static absl::StatusOr<std::unique_ptr<BurnIn>> Create(StreamExecutor& executor,
                                                        StreamExecutor* peer, Heartbeat heartbeat);

  // Rates are floating-point operations a second, by the device's clock.
  absl::StatusOr<Figures> RunUntil(Nanos until, Heartbeat heartbeat);

 private:
  // Products of one type, which run at the same time.
  struct Phase {
    std::string tensor_type;  // Empty for the plain ones.
    std::vector<std::unique_ptr<VerifiedMatmul>> products;
    int batch = 1;
  };

  absl::Status AddTensorPhases(StreamExecutor& executor, bool is_large, Heartbeat heartbeat);
  absl::StatusOr<double> RunBatch(const Phase& phase);

  std::unique_ptr<TensorCores> cores_;
  std::vector<Phase> phases_;
  VerifiedCopies copies_;
  std::unique_ptr<VerifiedCopy> peer_copy_;
  absl::Status peer_status_;  // The copy is left alone once it has failed.
};

}  // namespace xla_dev::check
