#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "xla_dev/base/mutex.h"
#include "xla_dev/base/timeline.h"
#include "xla_dev/stream_executor/event.h"

namespace xla_dev {

// An operation, as a trace names it.
struct TraceLabel {
  std::string_view kind;
  size_t bytes = 0;
  std::string_view kernel;
};

// Where streams note their operations while a Tracer is on. Thread-safe.
class TraceLog {
 public:
  explicit TraceLog(size_t limit) : limit_(limit) {}

  // Whether there is room for one more operation. One that finds none counts as dropped.
  bool Admit();

  // `begin` and `end` are timed markers on either side of the operation.
  void AddOperation(StreamId stream, const TraceLabel& label, std::shared_ptr<const Marker> begin,
                    std::shared_ptr<const Marker> end);

  // An event is known by its stream and its number there.
  void AddRecord(StreamId stream, uint64_t event);
  void AddWait(StreamId waiter, StreamId stream, uint64_t event);

  // Waits for the operations, and empties the log. `origin` is a timed marker before them all.
  absl::StatusOr<Timeline> Resolve(const Marker& origin);

 private:
  struct Entry {
    Timeline::Span span;
    std::shared_ptr<const Marker> begin;
    std::shared_ptr<const Marker> end;
  };
  struct Track {
    int number = 0;
    size_t latest = 0;  // Its latest entry, once it has a number.
    std::vector<size_t> awaited;
    std::map<uint64_t, size_t> entry_by_event;
  };

  const size_t limit_;
  Mutex mutex_;
  size_t asked_ ABSL_GUARDED_BY(mutex_) = 0;
  int numbered_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::map<StreamId, Track> tracks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace xla_dev
