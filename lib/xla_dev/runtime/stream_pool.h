#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <absl/status/statusor.h>

#include "xla_dev/stream_executor/stream_executor.h"

namespace xla_dev {

// Lends one device's streams, each to a single borrower. It grows as needed. Thread-safe.
class StreamPool {
  class Shelf;
  struct Entry;

 public:
  // Gives its stream back on destruction, without waiting for it. May outlive the pool.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&& other) noexcept
        : entry_(std::exchange(other.entry_, nullptr)),
          stream_(std::exchange(other.stream_, nullptr)) {}
    Lease& operator=(Lease&& other) noexcept {
      Lease old(std::move(other));
      std::swap(entry_, old.entry_);
      std::swap(stream_, old.stream_);
      return *this;
    }
    ~Lease() {
      if (entry_ != nullptr) GiveBack();
    }

    Stream* get() const { return stream_; }
    Stream& operator*() const { return *stream_; }
    Stream* operator->() const { return stream_; }

   private:
    friend class StreamPool;
    explicit Lease(Entry* entry);
    void GiveBack();

    Entry* entry_ = nullptr;
    Stream* stream_ = nullptr;
  };

  explicit StreamPool(StreamExecutor& executor);
  StreamPool(const StreamPool&) = delete;
  StreamPool& operator=(const StreamPool&) = delete;
  ~StreamPool();

  // Lends a healthy stream, by choice the one that this thread gave back last, or a new one. Health
  // is checked here too, because queued work can fail after its lease ends.
  absl::StatusOr<Lease> Borrow();

  // Creates streams until `count` are idle.
  absl::Status Prime(int count);

 private:
  StreamExecutor& executor_;
  const std::shared_ptr<Shelf> shelf_;
};

using StreamBorrower = std::function<absl::StatusOr<StreamPool::Lease>(int ordinal)>;

}  // namespace xla_dev
