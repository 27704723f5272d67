#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "scenarios/workloads/scratch_stream.h"
#include "xla_dev/stream_executor/tensor_cores.h"

namespace xla_dev {

// "bf16" and so on.
const char* NameOf(TensorType type);

// Matrix products on a stream of their own, each verified in every element.
//
// The elements are small whole numbers, so a product has one right answer in floats. The host
// proves the first two; the rest are compared with those by checksums, which the device takes.
class VerifiedMatmul {
 public:
  static constexpr int kMostQueued = 64;

  static absl::StatusOr<std::unique_ptr<VerifiedMatmul>> Create(StreamExecutor& executor,
                                                                size_t side);

  // Multiplies on tensor cores. `cores` must outlive the result, and `depth` is at most 16,384.
  static absl::StatusOr<std::unique_ptr<VerifiedMatmul>> Create(StreamExecutor& executor,
                                                                TensorCores& cores, TensorType type,
                                                                size_t side, size_t depth);

  double flops_per_product() const { return 2.0 * static_cast<double>(side_ * side_ * depth_); }

  absl::Status Enqueue(int products);
  // Waits for the enqueued products, and gives their time by the device's clock.
  absl::StatusOr<Nanos> Verify();

 private:
  static constexpr size_t kChecksumWords = 256;

  using Factor = std::vector<int8_t>;

  VerifiedMatmul(size_t side, size_t depth, TensorCores* cores, TensorType type)
      : side_(side), depth_(depth), cores_(cores), type_(type) {}

  absl::Status SetUp(StreamExecutor& executor);
  absl::Status WrongProduct(const std::string& when) const;

  // The products a b and b a take turns, so that a result left by the one before cannot pass.
  absl::Status EnqueueProduct(size_t which);
  absl::Status Prove(size_t which, const Factor& left, const Factor& right);

  const size_t side_;
  const size_t depth_;
  TensorCores* const cores_;  // Null for the plain f32 kernel, whose operands are as TF32's.
  const TensorType type_;
  std::unique_ptr<ScratchStream> scratch_;
  std::array<DeviceMemory, 2> factors_;
  DeviceMemory product_;
  DeviceMemory checksums_;
  std::array<std::vector<uint32_t>, 2> expected_;
  size_t verified_ = 0;
  size_t queued_ = 0;
  std::vector<std::pair<Event, Event>> timed_;
};

}  // namespace xla_dev
