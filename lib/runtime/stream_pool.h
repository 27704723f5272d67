#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <absl/status/statusor.h>

#include "stream_executor/stream_executor.h"

namespace xla_dev {

// Lends one device's streams, each to a single borrower. It grows as needed. Thread-safe.
class StreamPool {
  class Shelf;

 public:
  // Gives its stream back on destruction, without waiting for it. May outlive the pool.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&&) noexcept = default;
    Lease& operator=(Lease&& other) noexcept;
    ~Lease();

    Stream* get() const { return stream_.get(); }
    Stream& operator*() const { return *stream_; }
    Stream* operator->() const { return stream_.get(); }

   private:
    friend class StreamPool;
    Lease(std::shared_ptr<Shelf> shelf, Stream::Ptr stream)
        : shelf_(std::move(shelf)), stream_(std::move(stream)) {}

    std::shared_ptr<Shelf> shelf_;
    Stream::Ptr stream_;
  };

  explicit StreamPool(StreamExecutor& executor);
  StreamPool(const StreamPool&) = delete;
  StreamPool& operator=(const StreamPool&) = delete;
  ~StreamPool();

  // Lends the healthy stream that came back last, or a new one. Health is checked here too,
  // because queued work can fail after its lease ends.
  absl::StatusOr<Lease> Borrow();

  // Creates streams until `count` are idle.
  absl::Status Prime(int count);

 private:
  StreamExecutor& executor_;
  const std::shared_ptr<Shelf> shelf_;
};

using StreamBorrower = std::function<absl::StatusOr<StreamPool::Lease>(int ordinal)>;

}  // namespace xla_dev
