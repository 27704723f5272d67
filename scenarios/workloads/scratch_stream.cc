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

absl::Status StreamGate::Close(Stream& stream) {
  // The callback gets its own stream. On `stream`, it would make every later wait add a callback.
  XLA_DEV_ASSIGN_OR_RETURN(holder_, stream.executor().CreateStream());
  XLA_DEV_RETURN_IF_ERROR(holder_->Callback(
      [opened = opened_.get_future(), closed = closed_](const absl::Status& status) {
        opened.wait_for(std::chrono::milliseconds(200));
        *closed = false;
        return status;
      }));
  const Event opening = holder_->RecordEvent();
  XLA_DEV_RETURN_IF_ERROR(holder_->status());
  return stream.OrderAfter(opening);
}

bool StreamGate::Open() {
  if (!closed_->exchange(false)) return false;
  opened_.set_value();
  return true;
}

absl::StatusOr<std::optional<Nanos>> TimeOnDevice(Stream& stream, bool gated,
                                                  absl::FunctionRef<absl::Status()> enqueue) {
  StreamGate gate;
  if (gated) XLA_DEV_RETURN_IF_ERROR(gate.Close(stream));
  const Event start = stream.RecordEvent(Timing::kOn);
  absl::Status status = enqueue();
  const Event end = stream.RecordEvent(Timing::kOn);
  const bool held = gate.Open();
  status.Update(end.Await());  // Waits even if `enqueue` failed part way.
  XLA_DEV_RETURN_IF_ERROR(status);
  XLA_DEV_ASSIGN_OR_RETURN(const Nanos elapsed, end.ElapsedSince(start));
  return held ? std::optional(elapsed) : std::nullopt;
}

}  // namespace xla_dev
