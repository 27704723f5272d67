#include "scenarios/workloads/verified_matmul.h"

#include <algorithm>
#include <cmath>

#include "xla_dev/shape/float16.h"

namespace xla_dev {
namespace {

// Every sum stays below 2^24, where floats stop being exact. Tensor cores keep only about 14 bits
// of a sum of fp8 products.
std::vector<int8_t> SmallWholeNumbers(size_t count, size_t depth, TensorType type) {
  const uint32_t most = type == TensorType::kFp8 ? 1 : depth > 4096 ? 31 : 63;
  const Pattern pattern(FreshSeed());
  std::vector<int8_t> values(count);
  for (size_t i = 0; i < count; ++i)
    values[i] = static_cast<int8_t>((uint64_t{pattern.Word(i)} * (2 * most + 1) >> 32) - most);
  return values;
}

template <typename Encoder>
absl::StatusOr<DeviceMemory> UploadAs(ScratchStream& scratch, const std::vector<int8_t>& values,
                                      Encoder encode) {
  std::vector<decltype(encode(0.0F))> encoded(values.size());
  std::ranges::transform(values, encoded.begin(), encode);
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory memory,
                           scratch.Allocate(std::span(encoded).size_bytes()));
  XLA_DEV_RETURN_IF_ERROR(scratch.Upload(std::as_bytes(std::span(encoded)), memory));
  return memory;
}

absl::StatusOr<DeviceMemory> UploadFactor(ScratchStream& scratch, const std::vector<int8_t>& values,
                                          TensorType type) {
  if (type == TensorType::kBf16) return UploadAs(scratch, values, FloatToBf16);
  if (type == TensorType::kF16) return UploadAs(scratch, values, FloatToF16);
  if (type == TensorType::kTf32)
    return UploadAs(scratch, values, [](float value) { return value; });
  constexpr uint8_t kFp8One = 0x38;
  return UploadAs(scratch, values, [](float value) -> uint8_t {
    return value == 0 ? 0 : value > 0 ? kFp8One : kFp8One | 0x80;
  });
}

// Multiplies a row-major matrix, or its transpose, by `vector`. The arithmetic is modulo 2^64.
template <typename Element>
std::vector<uint64_t> TimesVector(const std::vector<Element>& matrix, size_t columns,
                                  bool transposed, const std::vector<uint64_t>& vector) {
  const size_t rows = matrix.size() / columns;
  std::vector<uint64_t> result(transposed ? columns : rows);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      const auto element =
          static_cast<uint64_t>(static_cast<int64_t>(matrix[row * columns + column]));
      result[transposed ? column : row] += element * vector[transposed ? row : column];
    }
  }
  return result;
}

}  // namespace

const char* NameOf(TensorType type) {
  return std::to_array({"bf16", "tf32", "fp8", "f16"}).at(static_cast<size_t>(type));
}

absl::StatusOr<std::unique_ptr<VerifiedMatmul>> VerifiedMatmul::Create(StreamExecutor& executor,
                                                                       size_t side) {
  std::unique_ptr<VerifiedMatmul> matmul(
      new VerifiedMatmul(side, side, nullptr, TensorType::kTf32));
  XLA_DEV_RETURN_IF_ERROR(matmul->SetUp(executor));
  return matmul;
}

absl::StatusOr<std::unique_ptr<VerifiedMatmul>> VerifiedMatmul::Create(StreamExecutor& executor,
                                                                       TensorCores& cores,
                                                                       TensorType type, size_t side,
                                                                       size_t depth) {
  std::unique_ptr<VerifiedMatmul> matmul(new VerifiedMatmul(side, depth, &cores, type));
  XLA_DEV_RETURN_IF_ERROR(matmul->SetUp(executor));
  return matmul;
}

absl::Status VerifiedMatmul::SetUp(StreamExecutor& executor) {
  XLA_DEV_ASSIGN_OR_RETURN(scratch_, ScratchStream::Create(executor));
  std::array<Factor, 2> factors;
  for (size_t i = 0; i < factors.size(); ++i) {
    factors[i] = SmallWholeNumbers(side_ * depth_, depth_, type_);
    XLA_DEV_ASSIGN_OR_RETURN(factors_[i], UploadFactor(*scratch_, factors[i], type_));
  }
  XLA_DEV_ASSIGN_OR_RETURN(product_, scratch_->Allocate(side_ * side_ * sizeof(float)));
  XLA_DEV_ASSIGN_OR_RETURN(checksums_,
                           scratch_->Allocate(kMostQueued * kChecksumWords * sizeof(uint32_t)));
  for (size_t i = 0; i < factors.size(); ++i)
    XLA_DEV_RETURN_IF_ERROR(Prove(i, factors[i], factors[1 - i]));
  return absl::OkStatus();
}

absl::Status VerifiedMatmul::EnqueueProduct(size_t which) {
  if (cores_ != nullptr)
    return cores_->Multiply(scratch_->stream(),
                            {type_, factors_[which], factors_[1 - which], product_, side_, depth_});
  return LaunchMatrixProduct(scratch_->stream(), factors_[which], factors_[1 - which], product_,
                             side_);
}

absl::Status VerifiedMatmul::WrongProduct(const std::string& when) const {
  if (cores_ == nullptr)
    return DataLoss("a product of two {0} by {0} matrices is wrong{1}", side_, when);
  return WithCause(
      DataLoss("a product of {} matrices on the tensor cores is wrong{}", NameOf(type_), when),
      Cause::kTensorCores);
}

// Freivalds' test: c x equals a (b x) for a random x only if c is a b.
absl::Status VerifiedMatmul::Prove(size_t which, const Factor& left, const Factor& right) {
  XLA_DEV_RETURN_IF_ERROR(EnqueueProduct(which));
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<float> product, scratch_->Download<float>(product_));
  std::vector<uint64_t> random(side_);
  std::ranges::generate(random, FreshSeed);
  const auto is_whole = [](float value) {
    return std::abs(value) < 0x1p24F && value == std::trunc(value);
  };
  if (!std::ranges::all_of(product, is_whole) ||
      TimesVector(product, side_, false, random) !=
          TimesVector(left, depth_, false, TimesVector(right, depth_, cores_ != nullptr, random))) {
    return WrongProduct("");
  }
  expected_[which].resize(kChecksumWords);
  MixReference(product.size(), kChecksumWords, 0)
      .Compute(ViewAs<const uint32_t>(std::as_bytes(std::span(product))), expected_[which]);
  return absl::OkStatus();
}

absl::Status VerifiedMatmul::Enqueue(int products) {
  constexpr size_t kChecksumBytes = kChecksumWords * sizeof(uint32_t);
  Stream& stream = scratch_->stream();
  timed_ = {{stream.RecordEvent(Timing::kOn), Event()}};
  queued_ = std::min(products, kMostQueued);
  for (size_t i = 0; i < queued_; ++i) {
    // Tensor cores are so fast that the checksums would count for much of their time.
    if (cores_ != nullptr && i > 0) timed_.emplace_back(stream.RecordEvent(Timing::kOn), Event());
    XLA_DEV_RETURN_IF_ERROR(EnqueueProduct((verified_ + i) % 2));
    if (cores_ != nullptr) timed_.back().second = stream.RecordEvent(Timing::kOn);
    XLA_DEV_RETURN_IF_ERROR(
        LaunchMix(stream, product_, checksums_.Slice(i * kChecksumBytes, kChecksumBytes), 0));
  }
  if (cores_ == nullptr) timed_.back().second = stream.RecordEvent(Timing::kOn);
  return absl::OkStatus();
}

absl::StatusOr<Nanos> VerifiedMatmul::Verify() {
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<uint32_t> found,
                           scratch_->Download<uint32_t>(checksums_));
  for (size_t i = 0; i < queued_; ++i, ++verified_) {
    if (std::ranges::equal(std::span(found).subspan(i * kChecksumWords, kChecksumWords),
                           expected_[verified_ % 2]))
      continue;
    return WrongProduct(fmt::format(", after {} that were right", verified_));
  }
  Nanos total = 0;
  for (const auto& [start, end] : timed_) {
    XLA_DEV_ASSIGN_OR_RETURN(const Nanos time, end.ElapsedSince(start));
    total += time;
  }
  return total;
}

}  // namespace xla_dev
