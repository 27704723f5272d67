#include "xla_dev/runtime/stream_pool.h"

#include <array>
#include <atomic>
#include <vector>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/status.h"

namespace xla_dev {

// Each stream keeps the shelf alive, so that a lease can outlive the pool at no cost to a loan.
struct StreamPool::Entry {
  Stream::Ptr stream;
  std::shared_ptr<Shelf> shelf;
};

// The idle streams. The one that a thread gave back last lies in a slot of that thread's, where it
// gets it again with no lock and no cache line shared.
class StreamPool::Shelf {
 public:
  // Null if there is none.
  Entry* Take() {
    if (Entry* const own = OwnSlot().exchange(nullptr, std::memory_order_acquire)) return own;
    {
      const MutexLock lock(mutex_);
      if (!idle_.empty()) {
        Entry* const entry = idle_.back();
        idle_.pop_back();
        return entry;
      }
    }
    for (Slot& slot : slots_) {
      if (slot.entry.load(std::memory_order_relaxed) == nullptr) continue;
      if (Entry* const other = slot.entry.exchange(nullptr, std::memory_order_acquire))
        return other;
    }
    return nullptr;
  }

  // Once `entry` is in a slot, only the entry that it displaced keeps this shelf alive.
  void Put(Entry* entry) {
    if (!entry->stream->ok()) return Discard(entry);
    std::atomic<Entry*>& slot = OwnSlot();
    Entry* displaced = nullptr;
    while (!slot.compare_exchange_weak(displaced, entry, std::memory_order_acq_rel)) {
      if (displaced == &closed_) return Discard(entry);
    }
    if (displaced != nullptr) Store(displaced);
  }

  void Close() {
    std::vector<Entry*> entries;
    {
      const MutexLock lock(mutex_);
      open_ = false;
      entries.swap(idle_);
    }
    for (Slot& slot : slots_) entries.push_back(slot.entry.exchange(&closed_));
    for (const Entry* entry : entries) delete entry;
  }

  static void Discard(Entry* entry) {
    Stream::Retire(std::move(std::unique_ptr<Entry>(entry)->stream));
  }

 private:
  struct alignas(128) Slot {
    std::atomic<Entry*> entry = nullptr;
  };

  std::atomic<Entry*>& OwnSlot() {
    static std::atomic<size_t> threads = 0;
    thread_local size_t number = 0;
    if (number == 0) number = ++threads;
    return slots_[number % slots_.size()].entry;
  }

  void Store(Entry* entry) {
    {
      const MutexLock lock(mutex_);
      if (open_) return idle_.push_back(entry);
    }
    Discard(entry);
  }

  std::array<Slot, 32> slots_;
  Entry closed_;  // What every slot points to once the pool has gone.
  Mutex mutex_;
  std::vector<Entry*> idle_ ABSL_GUARDED_BY(mutex_);
  bool open_ ABSL_GUARDED_BY(mutex_) = true;
};

StreamPool::Lease::Lease(Entry* entry) : entry_(entry), stream_(entry->stream.get()) {}

void StreamPool::Lease::GiveBack() { entry_->shelf->Put(entry_); }

StreamPool::StreamPool(StreamExecutor& executor)
    : executor_(executor), shelf_(std::make_shared<Shelf>()) {}

StreamPool::~StreamPool() { shelf_->Close(); }

absl::StatusOr<StreamPool::Lease> StreamPool::Borrow() {
  XLA_DEV_RETURN_IF_ERROR(executor_.status());
  while (Entry* const idle = shelf_->Take()) {
    if (idle->stream->ok()) return Lease(idle);
    Shelf::Discard(idle);
  }
  absl::StatusOr<Stream::Ptr> created = executor_.CreateStream();
  if (absl::IsFailedPrecondition(created.status())) return created.status();
  if (!created.ok()) return Internal("cannot create a stream: {}", Message(created.status()));
  return Lease(new Entry{*std::move(created), shelf_});
}

absl::Status StreamPool::Prime(int count) {
  std::vector<Lease> leases(count);
  for (Lease& lease : leases) {
    XLA_DEV_ASSIGN_OR_RETURN(lease, Borrow());
  }
  return absl::OkStatus();
}

}  // namespace xla_dev
