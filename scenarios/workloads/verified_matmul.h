#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "scenarios/workloads/scratch_stream.h"

namespace xla_dev {

// Matrix products on a stream of their own, each verified in every element.
//
// The elements are small whole numbers, so a product has one right answer in floats. The host
// proves the first two; the rest are compared with those by checksums, which the device takes.
class VerifiedMatmul {
 public:
  static constexpr int kMostQueued = 64;

  static absl::StatusOr<std::unique_ptr<VerifiedMatmul>> Create(StreamExecutor& executor,
                                                                size_t side);

  double flops_per_product() const { return 2.0 * static_cast<double>(side_ * side_ * side_); }

  absl::Status Enqueue(int products);
  // Waits for those products, and gives their time by the device's clock.
  absl::StatusOr<Nanos> Verify();

 private:
  static constexpr size_t kChecksumWords = 256;

  explicit VerifiedMatmul(size_t side) : side_(side) {}

  // a b and b a take turns, so that what an earlier one left is wrong.
  absl::Status EnqueueProduct(size_t which);
  absl::Status Prove(size_t which, const std::vector<float>& left, const std::vector<float>& right);

  const size_t side_;
  std::unique_ptr<ScratchStream> scratch_;
  std::array<DeviceMemory, 2> factors_;
  DeviceMemory product_;
  DeviceMemory checksums_;
  std::array<std::vector<uint32_t>, 2> expected_;
  size_t verified_ = 0;
  size_t queued_ = 0;
  Event start_;
  Event end_;
};

}  // namespace xla_dev
