#include "runtime/stream_pool.h"

#include <vector>

#include "base/mutex.h"
#include "base/status.h"

namespace xla_dev {

// The idle streams. Leases share it, so that they can outlive the pool.
class StreamPool::Shelf {
 public:
  // Null if there is none.
  Stream::Ptr Take() {
    const MutexLock lock(mutex_);
    if (idle_.empty()) return nullptr;
    Stream::Ptr stream = std::move(idle_.back());
    idle_.pop_back();
    return stream;
  }

  void Put(Stream::Ptr stream) {
    if (stream->ok()) {
      const MutexLock lock(mutex_);
      if (open_) return idle_.push_back(std::move(stream));
    }
    Stream::Retire(std::move(stream));
  }

  std::vector<Stream::Ptr> Close() {
    const MutexLock lock(mutex_);
    open_ = false;
    return std::move(idle_);
  }

 private:
  Mutex mutex_;
  std::vector<Stream::Ptr> idle_ ABSL_GUARDED_BY(mutex_);
  bool open_ ABSL_GUARDED_BY(mutex_) = true;
};

StreamPool::Lease& StreamPool::Lease::operator=(Lease&& other) noexcept {
  Lease old(std::move(other));
  std::swap(shelf_, old.shelf_);
  std::swap(stream_, old.stream_);
  return *this;
}

StreamPool::Lease::~Lease() {
  if (stream_) shelf_->Put(std::move(stream_));
}

StreamPool::StreamPool(StreamExecutor& executor)
    : executor_(executor), shelf_(std::make_shared<Shelf>()) {}

StreamPool::~StreamPool() { shelf_->Close(); }

absl::StatusOr<StreamPool::Lease> StreamPool::Borrow() {
  RETURN_IF_ERROR(executor_.status());
  while (Stream::Ptr idle = shelf_->Take()) {
    if (idle->ok()) return Lease(shelf_, std::move(idle));
    Stream::Retire(std::move(idle));
  }
  absl::StatusOr<Stream::Ptr> created = executor_.CreateStream();
  if (absl::IsFailedPrecondition(created.status())) return created.status();
  if (!created.ok()) return Internal("cannot create a stream: {}", Message(created.status()));
  return Lease(shelf_, *std::move(created));
}

absl::Status StreamPool::Prime(int count) {
  std::vector<Lease> leases(count);
  for (Lease& lease : leases) {
    ASSIGN_OR_RETURN(lease, Borrow());
  }
  return absl::OkStatus();
}

}  // namespace xla_dev
