#include "scenarios/workloads/verified_matmul.h"

#include <algorithm>
#include <cmath>

namespace xla_dev {
namespace {

// Sums of 4,096 products of these stay below 2^24, where floats stop being exact.
std::vector<float> SmallWholeNumbers(size_t count) {
  const Pattern pattern(FreshSeed());
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(pattern.Word(i) % 127) - 63;
  return values;
}

// The arithmetic is modulo 2^64.
std::vector<uint64_t> TimesVector(const std::vector<float>& matrix,
                                  const std::vector<uint64_t>& vector) {
  std::vector<uint64_t> result(vector.size());
  for (size_t row = 0; row < vector.size(); ++row) {
    for (size_t k = 0; k < vector.size(); ++k) {
      result[row] +=
          static_cast<uint64_t>(static_cast<int64_t>(matrix[row * vector.size() + k])) * vector[k];
    }
  }
  return result;
}

}  // namespace

absl::StatusOr<std::unique_ptr<VerifiedMatmul>> VerifiedMatmul::Create(StreamExecutor& executor,
                                                                       size_t side) {
  std::unique_ptr<VerifiedMatmul> matmul(new VerifiedMatmul(side));
  XLA_DEV_ASSIGN_OR_RETURN(matmul->scratch_, ScratchStream::Create(executor));
  ScratchStream& scratch = *matmul->scratch_;
  const size_t bytes = side * side * sizeof(float);
  std::array<std::vector<float>, 2> factors;
  for (size_t i = 0; i < factors.size(); ++i) {
    factors[i] = SmallWholeNumbers(side * side);
    XLA_DEV_ASSIGN_OR_RETURN(matmul->factors_[i], scratch.Allocate(bytes));
    XLA_DEV_RETURN_IF_ERROR(
        scratch.Upload(std::as_bytes(std::span(factors[i])), matmul->factors_[i]));
  }
  XLA_DEV_ASSIGN_OR_RETURN(matmul->product_, scratch.Allocate(bytes));
  XLA_DEV_ASSIGN_OR_RETURN(matmul->checksums_,
                           scratch.Allocate(kMostQueued * kChecksumWords * sizeof(uint32_t)));
  for (size_t i = 0; i < factors.size(); ++i)
    XLA_DEV_RETURN_IF_ERROR(matmul->Prove(i, factors[i], factors[1 - i]));
  return matmul;
}

absl::Status VerifiedMatmul::EnqueueProduct(size_t which) {
  return LaunchMatrixProduct(scratch_->stream(), factors_[which], factors_[1 - which], product_,
                             side_);
}

// Freivalds' test: c x equals a (b x) for a random x only if c is a b.
absl::Status VerifiedMatmul::Prove(size_t which, const std::vector<float>& left,
                                   const std::vector<float>& right) {
  XLA_DEV_RETURN_IF_ERROR(EnqueueProduct(which));
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<float> product, scratch_->Download<float>(product_));
  std::vector<uint64_t> random(side_);
  std::ranges::generate(random, FreshSeed);
  const auto is_whole = [](float value) {
    return std::abs(value) < 0x1p24F && value == std::trunc(value);
  };
  if (!std::ranges::all_of(product, is_whole) ||
      TimesVector(product, random) != TimesVector(left, TimesVector(right, random))) {
    return DataLoss("a product of two {0} by {0} matrices is wrong", side_);
  }
  expected_[which].resize(kChecksumWords);
  MixReference(product.size(), kChecksumWords, 0)
      .Compute(ViewAs<const uint32_t>(std::as_bytes(std::span(product))), expected_[which]);
  return absl::OkStatus();
}

absl::Status VerifiedMatmul::Enqueue(int products) {
  constexpr size_t kChecksumBytes = kChecksumWords * sizeof(uint32_t);
  Stream& stream = scratch_->stream();
  start_ = stream.RecordEvent(Timing::kOn);
  queued_ = std::min(products, kMostQueued);
  for (size_t i = 0; i < queued_; ++i) {
    XLA_DEV_RETURN_IF_ERROR(EnqueueProduct((verified_ + i) % 2));
    XLA_DEV_RETURN_IF_ERROR(
        LaunchMix(stream, product_, checksums_.Slice(i * kChecksumBytes, kChecksumBytes), 0));
  }
  end_ = stream.RecordEvent(Timing::kOn);
  return absl::OkStatus();
}

absl::StatusOr<Nanos> VerifiedMatmul::Verify() {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<uint32_t> found,
                           scratch_->Download<uint32_t>(checksums_));
  for (size_t i = 0; i < queued_; ++i, ++verified_) {
    if (std::ranges::equal(std::span(found).subspan(i * kChecksumWords, kChecksumWords),
                           expected_[verified_ % 2]))
      continue;
    return DataLoss("a product of two {0} by {0} matrices is wrong, after {1} that were right",
                    side_, verified_);
  }
  return end_.ElapsedSince(start_);
}

}  // namespace xla_dev
