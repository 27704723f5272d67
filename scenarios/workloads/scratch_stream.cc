#include "scenarios/workloads/scratch_stream.h"

#include <bit>
#include <random>

namespace xla_dev {

absl::StatusOr<std::unique_ptr<ScratchStream>> ScratchStream::Create(StreamExecutor& executor) {
  XLA_DEV_ASSIGN_OR_RETURN(Stream::Ptr stream, executor.CreateStream());
  std::unique_ptr<ScratchStream> scratch(new ScratchStream(std::move(stream)));
  XLA_DEV_ASSIGN_OR_RETURN(scratch->mismatch_, scratch->Allocate(sizeof(PatternMismatch)));
  return scratch;
}

ScratchStream::~ScratchStream() {
  stream_.reset();
  for (const DeviceMemory region : regions_) executor_.Deallocate(region);
}

absl::StatusOr<DeviceMemory> ScratchStream::Allocate(size_t size) {
  XLA_DEV_ASSIGN_OR_RETURN(const DeviceMemory region, executor_.Allocate(size));
  return regions_.emplace_back(region);
}

absl::StatusOr<Bytes> ScratchStream::AllocatePinned(size_t size) {
  XLA_DEV_ASSIGN_OR_RETURN(HostBuffer buffer, executor_.AllocatePinned(size));
  return pinned_.emplace_back(std::move(buffer)).bytes();
}

absl::Status ScratchStream::Upload(ConstBytes source, DeviceMemory target) {
  XLA_DEV_RETURN_IF_ERROR(stream_->CopyToDevice(source, target));
  return stream_->BlockHostUntilDone();
}

absl::Status ScratchStream::ExpectPattern(DeviceMemory region, const Pattern& pattern,
                                          bool inverted) {
  XLA_DEV_RETURN_IF_ERROR(LaunchCheckPattern(*stream_, region, pattern, inverted, mismatch_));
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<PatternMismatch> answer,
                           Download<PatternMismatch>(mismatch_));
  const PatternMismatch& mismatch = answer.front();
  if (mismatch.blocks == 0) return absl::OkStatus();

  const uint64_t wrong = mismatch.expected ^ mismatch.found;
  const int first = std::countr_zero(wrong) % 64;
  const int others = std::popcount(wrong) - 1;
  return DataLoss(
      "bit {} of the byte at device address {:#x} reads {} and should be {}{}{}", first % 8,
      region.address + mismatch.offset + first / 8, mismatch.found >> first & 1,
      mismatch.expected >> first & 1,
      others > 0 ? fmt::format(", with {} more wrong bits in its word", others) : "",
      mismatch.blocks > 1 ? fmt::format(", and {} more words are wrong", mismatch.blocks - 1) : "");
}

uint64_t FreshSeed() {
  thread_local std::mt19937_64 random{std::random_device()()};
  return random();
}

}  // namespace xla_dev
