#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "xla_dev/base/pattern.h"
#include "xla_dev/jit/xla_device.h"

namespace xla_dev::bench {

inline constexpr int kChunksInFlight = 3;

// The memory of one chunk in flight. The host side is pinned.
struct Slot {
  Tensor host_input;
  Tensor device_input;
  Tensor device_output;
  Tensor host_output;
};
using Slots = std::array<Slot, kChunksInFlight>;

// With their device memory allocated. Both sizes are whole 32-bit words.
absl::StatusOr<Slots> AllocateSlots(XlaDevice& device, int64_t upload, int64_t download);

// One run of chunks through an XlaDevice: each is uploaded, goes through a kernel and is
// downloaded, while its neighbours are at other stages.
class Pipeline {
 public:
  struct Chunk {
    Nanos submitted = 0;
    Nanos finished = 0;
    absl::Status status;
  };

  // Called with the stream of a stage, just before the chunk's work goes on it.
  struct Hooks {
    std::function<void(Stream&)> before_upload;
    std::function<void(Stream&)> before_kernel;
  };

  // Lays down the inputs. `on_error` hears of every error as it is delivered, on any thread.
  Pipeline(XlaDevice& device, const Slots& slots, uint64_t multiply_adds, const Pattern& pattern,
           std::function<void(const absl::Status&)> on_error = nullptr);
  ~Pipeline();

  // Waits for a free slot, and enqueues the next chunk. A chunk's failure is in its status; an
  // error here means that the device is lost.
  absl::Status Submit(const Hooks& hooks = {});
  absl::Status SubmitMany(int64_t count);
  void Drain();

  int64_t submitted() const { return std::ssize(records_); }
  // How many chunks have been waited for. Only those may be looked at.
  int64_t retired() const { return retired_; }
  const Chunk& chunk(int64_t index) const { return records_[index].chunk; }

  // After Drain. Checks that each copy completed once, that the last output of each slot is right,
  // and so is a part of every other: up to 4 KiB around a word that differs from chunk to chunk.
  // Failed chunks are not errors here.
  absl::Status Verify() const;
  absl::Status FirstFailure() const;

 private:
  struct Record {
    Chunk chunk;
    StatusFuture uploaded;
    StatusFuture downloaded;
    std::atomic<int> completions = 0;
    std::vector<uint32_t> window;
  };

  DoneCallback Completion(Record& record, const StatusFuture& future, Nanos* finished);
  void Retire();
  uint32_t Stamp(int64_t chunk) const;
  absl::Status VerifySlot(int64_t slot, std::span<uint32_t> expected) const;

  XlaDevice& device_;
  const Slots& slots_;
  const uint64_t multiply_adds_;
  const Pattern pattern_;
  const std::function<void(const absl::Status&)> on_error_;
  const size_t input_words_;
  const size_t output_words_;
  const size_t window_size_;
  const size_t window_begin_;
  std::deque<Record> records_;
  int64_t retired_ = 0;
};

// From the end of chunk `first` to that of chunk `first + count`.
template <typename Chunks>
Nanos SteadyTime(const Chunks& chunks, int64_t first, int64_t count) {
  // Downloads on different streams may overtake each other, so an end is that of all before it.
  const auto end_of = [&](int64_t last) {
    Nanos end = 0;
    for (int64_t i = std::max<int64_t>(0, last - kChunksInFlight + 1); i <= last; ++i) {
      end = std::max(end, chunks.chunk(i).finished);
    }
    return end;
  };
  return end_of(first + count) - end_of(first);
}

}  // namespace xla_dev::bench
