#pragma once

#include <atomic>
#include <deque>
#include <functional>

#include <absl/functional/function_ref.h>

#include "xla_dev/jit/xla_device.h"

namespace xla_dev::bench {

inline constexpr int kChunksInFlight = 3;  // By default.

// One run of chunks through an XlaDevice: each is uploaded, goes through a kernel and is
// downloaded, while its neighbours are at other stages.
class Pipeline {
 public:
  struct Chunk {
    Nanos submitted = 0;
    Nanos finished = 0;
    absl::Status status;
  };

  // What each chunk does. Chunks count from 0, and chunk `i + in_flight` reuses chunk `i`'s memory.
  class ChunkWork {
   public:
    // Gives the callback for one more copy.
    using NewCopy = absl::FunctionRef<DoneCallback()>;

    virtual ~ChunkWork() = default;
    virtual int64_t in_flight() const = 0;
    virtual void Upload(const DeviceContext& context, int64_t chunk, NewCopy new_copy) = 0;
    virtual absl::Status Compute(XlaDevice& device, int64_t chunk) = 0;
    virtual void Download(const DeviceContext& context, int64_t chunk, NewCopy new_copy) = 0;
    // Saves a part of a finished chunk's output, before its memory is reused.
    virtual void KeepSample(int64_t chunk) = 0;
    // Checks the outputs that are still in memory, and the samples of the others.
    virtual absl::Status Verify(const Pipeline& pipeline) const = 0;
  };

  // `work` must outlive the pipeline. `on_error` is called with every error, on any thread.
  Pipeline(XlaDevice& device, ChunkWork& work,
           std::function<void(const absl::Status&)> on_error = nullptr)
      : device_(device), work_(work), on_error_(std::move(on_error)) {}
  ~Pipeline() { Drain(); }

  // Has each chunk begin with `time` of work on the submitting thread, as a data loader would.
  void SetLoaderTime(Nanos time) { loader_time_ = time; }

  // Enqueues chunks, each once there is room for it. A chunk's failure is in its status; an error
  // here means that the device is lost.
  absl::Status Submit(int64_t count = 1);
  void Drain();

  int64_t submitted() const { return std::ssize(records_); }
  // How many chunks have been waited for. Only those may be looked at.
  int64_t retired() const { return retired_; }
  const Chunk& chunk(int64_t index) const { return records_[index].chunk; }

  // Call this after Drain. It checks that each copy completed once, and that the chunks which
  // report success have the right output.
  absl::Status Verify() const;
  absl::Status FirstFailure() const;
  // The time from the end of chunk `first` to that of chunk `first + count`.
  Nanos TimeBetweenEnds(int64_t first, int64_t count) const;

 private:
  struct Copy {
    StatusFuture done;
    DoneCallback tell = done.Callback();
    Nanos finished = 0;
    std::atomic<int> completions = 0;
  };
  struct Record {
    Chunk chunk;
    // The chunk's copies, as indices into copies_.
    size_t first_upload = 0;
    size_t first_download = 0;
    size_t end = 0;
  };

  absl::Status SubmitOne();
  DoneCallback NewCopy();
  void Retire();

  XlaDevice& device_;
  ChunkWork& work_;
  const std::function<void(const absl::Status&)> on_error_;
  std::deque<Record> records_;
  std::deque<Copy> copies_;
  int64_t retired_ = 0;
  Nanos loader_time_ = 0;
};

}  // namespace xla_dev::bench
