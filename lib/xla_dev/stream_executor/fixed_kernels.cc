#include "xla_dev/stream_executor/fixed_kernels.h"

#include <algorithm>
#include <initializer_list>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {
namespace {

constexpr size_t kWord = sizeof(uint32_t);
constexpr size_t kReferenceBlock = sizeof(uint64_t);

absl::Status Launch(Stream& stream, FixedKernel which, LaunchDimensions dimensions,
                    std::initializer_list<uint64_t> arguments) {
  XLA_DEV_ASSIGN_OR_RETURN(const Kernel* kernel, stream.executor().GetKernel(which));
  return stream.Launch(*kernel, dimensions, arguments);
}

// Enough threads to fill the device, and no more than there are items.
LaunchDimensions Cover(const Stream& stream, size_t items) {
  constexpr uint32_t kThreads = 256;
  constexpr size_t kBlocksPerMultiprocessor = 8;
  const size_t most = kBlocksPerMultiprocessor * stream.executor().description().multiprocessors;
  return {static_cast<uint32_t>(std::min((items + kThreads - 1) / kThreads, most)), kThreads};
}

absl::Status CheckWords(DeviceMemory region, size_t word = kWord) {
  if (region.is_null() || region.size == 0 || region.size % word != 0 ||
      region.address % word != 0) {
    return InvalidArgument("a kernel needs whole, aligned words, not {} bytes at {:#x}",
                           region.size, region.address);
  }
  return absl::OkStatus();
}

}  // namespace

Steps::Steps(uint64_t count) {
  uint32_t multiplier = kMultiplier;
  uint32_t increment = kIncrement;
  for (; count > 0; count /= 2) {
    if (count % 2 == 1) {
      multiplier_ *= multiplier;
      increment_ = increment_ * multiplier + increment;
    }
    increment *= multiplier + 1;
    multiplier *= multiplier;
  }
}

absl::Status LaunchFill(Stream& stream, DeviceMemory target, uint32_t value) {
  XLA_DEV_RETURN_IF_ERROR(CheckWords(target));
  const size_t words = target.size / kWord;
  return Launch(stream, FixedKernel::kFill, Cover(stream, words), {target.address, words, value});
}

absl::Status LaunchStep(Stream& stream, DeviceMemory target) {
  XLA_DEV_RETURN_IF_ERROR(CheckWords(target));
  return Launch(stream, FixedKernel::kStep, {}, {target.address, kMultiplier, kIncrement});
}

absl::Status LaunchMix(Stream& stream, DeviceMemory input, DeviceMemory output,
                       uint64_t multiply_adds) {
  XLA_DEV_RETURN_IF_ERROR(CheckWords(input));
  XLA_DEV_RETURN_IF_ERROR(CheckWords(output));
  // Where several items share an output word, the kernel adds to it.
  if (output.size < input.size) XLA_DEV_RETURN_IF_ERROR(LaunchFill(stream, output, 0));
  // The constants travel as arguments, so that no compiler can merge steps.
  return Launch(stream, FixedKernel::kMix, Cover(stream, std::max(input.size, output.size) / kWord),
                {input.address, input.size / kWord, output.address, output.size / kWord,
                 multiply_adds, kMultiplier, kIncrement});
}

MixReference::MixReference(size_t input_words, size_t output_words, uint64_t multiply_adds)
    : items_(std::max(input_words, output_words)),
      longer_items_(multiply_adds % items_),
      shorter_(multiply_adds / items_),
      longer_(multiply_adds / items_ + 1) {}

void MixReference::Compute(std::span<const uint32_t> input, std::span<uint32_t> output) const {
  const MixReference reference = *this;  // A local copy cannot alias `output`.
  std::ranges::fill(output, 0);
  for (size_t item = 0; item < items_;) {
    const auto from = input.subspan(item % input.size());
    const auto to = output.subspan(item % output.size());
    const size_t run = std::min(from.size(), to.size());
    for (size_t i = 0; i < run; ++i) to[i] += reference.Item(item + i, from[i]);
    item += run;
  }
}

absl::Status LaunchWritePattern(Stream& stream, DeviceMemory target, const Pattern& pattern,
                                bool inverted) {
  XLA_DEV_RETURN_IF_ERROR(CheckWords(target, kReferenceBlock));
  const size_t blocks = target.size / kReferenceBlock;
  return Launch(stream, FixedKernel::kWritePattern, Cover(stream, blocks),
                {target.address, blocks, pattern.start(), inverted ? UINT64_MAX : 0});
}

absl::Status LaunchCheckPattern(Stream& stream, DeviceMemory source, const Pattern& pattern,
                                bool inverted, DeviceMemory mismatch) {
  XLA_DEV_RETURN_IF_ERROR(CheckWords(source, kReferenceBlock));
  XLA_DEV_RETURN_IF_ERROR(CheckWords(mismatch, kReferenceBlock));
  if (mismatch.size != sizeof(PatternMismatch))
    return InvalidArgument("a mismatch takes {} bytes", sizeof(PatternMismatch));
  XLA_DEV_RETURN_IF_ERROR(LaunchFill(stream, mismatch, 0));
  const size_t blocks = source.size / kReferenceBlock;
  return Launch(
      stream, FixedKernel::kCheckPattern, Cover(stream, blocks),
      {source.address, blocks, pattern.start(), inverted ? UINT64_MAX : 0, mismatch.address});
}

absl::Status LaunchMatrixProduct(Stream& stream, DeviceMemory a, DeviceMemory b, DeviceMemory c,
                                 size_t n) {
  constexpr size_t kSide = 8;
  for (const DeviceMemory matrix : {a, b, c}) {
    XLA_DEV_RETURN_IF_ERROR(CheckWords(matrix));
    if (n == 0 || n % kSide != 0 || matrix.size / kWord / n < n) {
      return InvalidArgument(
          "{} bytes cannot be a matrix of side {}, which must be a multiple of {}", matrix.size, n,
          kSide);
    }
  }
  return Launch(stream, FixedKernel::kMatrixProduct, Cover(stream, n * n / (kSide * kSide)),
                {a.address, b.address, c.address, n});
}

absl::Status LaunchCopySpans(Stream& stream, DeviceMemory table) {
  XLA_DEV_RETURN_IF_ERROR(CheckWords(table, kReferenceBlock));
  constexpr size_t kThreadsEach = 256;
  const size_t spans = table.size / sizeof(DeviceSpan);
  return Launch(stream, FixedKernel::kCopySpans, Cover(stream, spans * kThreadsEach),
                {table.address, spans});
}

absl::Status LaunchOversized(Stream& stream) {
  const auto limit = static_cast<uint32_t>(stream.executor().description().max_threads_per_block);
  return Launch(stream, FixedKernel::kFill, {1, limit + 1}, {0, 0, 0});
}

absl::Status LaunchTrap(Stream& stream) {
  const std::string& refusal = stream.executor().description().trap_refusal;
  if (!refusal.empty()) return FailedPrecondition("{}", refusal);
  return Launch(stream, FixedKernel::kTrap, {}, {});
}

}  // namespace xla_dev
