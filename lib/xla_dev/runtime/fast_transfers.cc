#include "xla_dev/runtime/fast_transfers.h"

#include <algorithm>
#include <array>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/fixed_kernels.h"
#include "xla_dev/stream_executor/thread_role.h"

namespace xla_dev {
namespace {

// Fewer are no slower as they are.
constexpr size_t kFewestGathered = 4;

// Of a parcel, which is a table of spans and then their data.
size_t RoomInParcel(const StagedTransfer::Copy& copy) {
  return sizeof(DeviceSpan) + copy.host.size();
}

}  // namespace

absl::StatusOr<std::unique_ptr<FastTransfers>> FastTransfers::Create(StreamExecutor& executor,
                                                                     int threads) {
  constexpr int kMostThreads = 64;
  if (threads < 1 || threads > kMostThreads)
    return InvalidArgument("{} threads is not from 1 to {}", threads, kMostThreads);
  std::unique_ptr<FastTransfers> fast(new FastTransfers(executor, threads));
  XLA_DEV_ASSIGN_OR_RETURN(fast->ring_, executor.AllocatePinned(2 * kChunk * threads));
  XLA_DEV_ASSIGN_OR_RETURN(fast->parcel_, executor.AllocatePinned(kChunk));
  XLA_DEV_ASSIGN_OR_RETURN(fast->parcel_on_device_, executor.Allocate(kChunk));
  return fast;
}

FastTransfers::~FastTransfers() { executor_.Deallocate(parcel_on_device_); }

absl::Status FastTransfers::TransferLiteralToDevice(Stream& stream, const Literal& source,
                                                    const ShapedBuffer& target) {
  return Transfer(stream, Direction::kToDevice, source, target);
}

absl::Status FastTransfers::TransferLiteralFromDevice(Stream& stream, const ShapedBuffer& source,
                                                      const Literal& target) {
  return Transfer(stream, Direction::kToHost, target, source);
}

absl::Status FastTransfers::Transfer(Stream& stream, Direction direction, const Literal& literal,
                                     const ShapedBuffer& buffer) {
  XLA_DEV_RETURN_IF_ERROR(CheckMayBlock());
  if (&stream.executor() != &executor_ || buffer.ordinal() != executor_.ordinal()) {
    return InvalidArgument("the stream and the buffer must be of device {}", executor_.ordinal());
  }
  XLA_DEV_ASSIGN_OR_RETURN(const StagedTransfer staged,
                           StagedTransfer::Stage(direction, literal, buffer, executor_));
  const MutexLock lock(mutex_);
  // Earlier work may still be writing or reading the literal, which the shortcuts touch at once.
  XLA_DEV_RETURN_IF_ERROR(stream.BlockHostUntilDone());
  absl::Status status = Move(stream, direction, staged.copies());
  if (status.ok()) status = staged.EnqueueConversions(stream);
  status.Update(stream.BlockHostUntilDone());  // Even after a refusal, for the copies before it.
  if (status.ok()) staged.Finish();
  return status;
}

absl::Status FastTransfers::Move(Stream& stream, Direction direction,
                                 std::span<const Copy> copies) {
  const auto is_small = [](const Copy& copy) { return copy.host.size() <= kLargestGathered; };
  const bool gathers =
      static_cast<size_t>(std::ranges::count_if(copies, is_small)) >= kFewestGathered;
  std::vector<Copy> parcel;
  size_t room = kChunk;
  for (const Copy& copy : copies) {
    if (gathers && is_small(copy)) {
      if (RoomInParcel(copy) > room) {
        XLA_DEV_RETURN_IF_ERROR(MoveGathered(stream, direction, std::exchange(parcel, {})));
        room = kChunk;
      }
      room -= RoomInParcel(parcel.emplace_back(copy));
    } else if (copy.host.size() >= 2 * kChunk) {
      XLA_DEV_RETURN_IF_ERROR(MoveThroughRing(stream, direction, copy));
    } else {
      XLA_DEV_RETURN_IF_ERROR(StagedTransfer::EnqueueCopy(stream, direction, copy));
    }
  }
  return parcel.empty() ? absl::OkStatus() : MoveGathered(stream, direction, parcel);
}

absl::Status FastTransfers::MoveGathered(Stream& stream, Direction direction,
                                         std::span<const Copy> copies) {
  const bool up = direction == Direction::kToDevice;
  const Bytes table = parcel_.bytes().first(copies.size() * sizeof(DeviceSpan));
  size_t end = table.size();
  for (size_t i = 0; i < copies.size(); end += copies[i++].host.size()) {
    const uint64_t packed = parcel_on_device_.address + end;
    const uint64_t home = copies[i].device.address;
    ViewAs<DeviceSpan>(table)[i] = {up ? packed : home, up ? home : packed, copies[i].host.size()};
    if (up) std::ranges::copy(copies[i].host, &parcel_.bytes()[end]);
  }
  const Bytes data = parcel_.bytes().subspan(table.size(), end - table.size());
  XLA_DEV_RETURN_IF_ERROR(
      stream.CopyToDevice(up ? parcel_.bytes().first(end) : table, parcel_on_device_));
  XLA_DEV_RETURN_IF_ERROR(LaunchCopySpans(stream, parcel_on_device_.Slice(0, table.size())));
  if (!up)
    XLA_DEV_RETURN_IF_ERROR(
        stream.CopyToHost(parcel_on_device_.Slice(table.size(), data.size()), data));
  XLA_DEV_RETURN_IF_ERROR(stream.BlockHostUntilDone());
  for (size_t i = 0, at = 0; !up && i < copies.size(); at += copies[i++].host.size()) {
    std::ranges::copy(data.subspan(at, copies[i].host.size()), copies[i].host.begin());
  }
  return absl::OkStatus();
}

absl::Status FastTransfers::MoveThroughRing(Stream& stream, Direction direction, const Copy& copy) {
  std::vector<StatusFuture> shares(threads_ - 1);
  for (size_t thread = 1; thread < threads_; ++thread) {
    helpers_.Schedule([&, thread, done = shares[thread - 1]] {
      done.Callback()(MoveShare(stream, direction, copy, thread));
    });
  }
  absl::Status status = MoveShare(stream, direction, copy, 0);
  for (const StatusFuture& share : shares) status.Update(share.Await());
  return status;
}

// While the link moves one of a thread's two buffers, the thread fills or empties the other.
absl::Status FastTransfers::MoveShare(Stream& stream, Direction direction, const Copy& copy,
                                      size_t thread) const {
  struct Slot {
    Bytes pinned;
    Bytes pageable;
    Event moved;
  };
  const auto finish = [&](Slot& slot) {
    XLA_DEV_RETURN_IF_ERROR(slot.moved.Await());
    if (direction == Direction::kToHost) std::ranges::copy(slot.pinned, slot.pageable.begin());
    return absl::OkStatus();
  };
  std::array<Slot, 2> slots;
  for (size_t at = thread * kChunk, turn = 0; at < copy.host.size();
       at += threads_ * kChunk, turn ^= 1) {
    Slot& slot = slots[turn];
    XLA_DEV_RETURN_IF_ERROR(finish(slot));
    slot.pageable = copy.host.subspan(at, std::min(kChunk, copy.host.size() - at));
    slot.pinned = ring_.bytes().subspan((2 * thread + turn) * kChunk, slot.pageable.size());
    if (direction == Direction::kToDevice) std::ranges::copy(slot.pageable, slot.pinned.begin());
    XLA_DEV_RETURN_IF_ERROR(StagedTransfer::EnqueueCopy(
        stream, direction, {slot.pinned, copy.device.Slice(at, kChunk)}));
    slot.moved = stream.RecordEvent();
  }
  for (Slot& slot : slots) XLA_DEV_RETURN_IF_ERROR(finish(slot));
  return absl::OkStatus();
}

}  // namespace xla_dev
