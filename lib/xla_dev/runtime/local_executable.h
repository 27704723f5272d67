#pragma once

#include <functional>
#include <span>
#include <vector>

#include <absl/status/statusor.h>

#include "xla_dev/runtime/backend.h"
#include "xla_dev/runtime/executable.h"
#include "xla_dev/runtime/run_options.h"
#include "xla_dev/runtime/shaped_buffer.h"

namespace xla_dev {

using Arguments = std::span<const ScopedShapedBuffer* const>;

// One run, as the program sees it. The arguments have been checked.
class Execution {
 public:
  Execution(const RunOptions& options, Stream& stream, Arguments arguments,
            const ScopedShapedBuffer& result)
      : options_(options),
        stream_(stream),
        arguments_(arguments),
        result_(result),
        side_streams_(options, stream) {}

  const RunOptions& options() const { return options_; }
  Stream& stream() const { return stream_; }
  const ShapedBuffer& argument(size_t index) const { return *arguments_[index]; }
  const ShapedBuffer& result() const { return result_; }

  // A stream for independent work. It starts after what the main stream holds now, and the main
  // stream waits for it at the end of the run.
  absl::StatusOr<Stream*> BorrowStream() { return side_streams_.Borrow(); }

 private:
  friend class LocalExecutable;
  absl::Status Rejoin();

  const RunOptions& options_;
  Stream& stream_;
  Arguments arguments_;
  const ScopedShapedBuffer& result_;
  SideStreams side_streams_;
};

struct Program {
  std::vector<Shape> parameters;
  Shape result;
  // Enqueues the work that writes the result's arrays.
  std::function<absl::Status(Execution&)> enqueue;
};

// A program built for one device, which runs there or on an equivalent one. Thread-safe.
class LocalExecutable {
 public:
  struct Pending {
    ScopedShapedBuffer result;
    Event done;
  };

  LocalExecutable(Backend& backend, int target_ordinal, Program program);

  // Both refuse wrong options and arguments with InvalidArgument, before enqueueing anything.
  // Without a stream in the options they borrow one from the backend.
  absl::StatusOr<ScopedShapedBuffer> Run(Arguments arguments, const RunOptions& options) const;

  // Only enqueues. The arguments may be freed at once.
  absl::StatusOr<Pending> RunAsync(Arguments arguments, const RunOptions& options) const;

 private:
  absl::StatusOr<int> ChooseDevice(const RunOptions& options) const;
  absl::Status CheckArguments(Arguments arguments, const StreamExecutor& executor) const;

  Backend& backend_;
  const int target_ordinal_;
  const Program program_;
};

}  // namespace xla_dev
