#include "xla_dev/stream_executor/trace_log.h"

#include <algorithm>
#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/tracer.h"

namespace xla_dev {

absl::StatusOr<std::unique_ptr<Tracer>> Tracer::Create(StreamExecutor& executor, size_t limit) {
  XLA_DEV_ASSIGN_OR_RETURN(const Stream::Ptr stream, executor.CreateStream());
  const Event origin = stream->RecordEvent(Timing::kOn);
  XLA_DEV_RETURN_IF_ERROR(origin.Await());
  return std::unique_ptr<Tracer>(new Tracer(executor, limit, origin.marker_));
}

absl::StatusOr<Timeline> Tracer::Finish() {
  Pause();
  return log_->Resolve(*origin_);
}

bool TraceLog::Admit() {
  const MutexLock lock(mutex_);
  return ++asked_ <= limit_;
}

void TraceLog::AddOperation(StreamId stream, const TraceLabel& label,
                            std::shared_ptr<const Marker> begin,
                            std::shared_ptr<const Marker> end) {
  const MutexLock lock(mutex_);
  Track& track = tracks_[stream];
  if (track.number == 0) track.number = ++numbered_;
  track.latest = entries_.size();
  entries_.push_back({{.stream = track.number,
                       .kind = std::string(label.kind),
                       .kernel = std::string(label.kernel),
                       .bytes = static_cast<int64_t>(label.bytes),
                       .awaited = std::exchange(track.awaited, {})},
                      std::move(begin),
                      std::move(end)});
}

void TraceLog::AddRecord(StreamId stream, uint64_t event) {
  const MutexLock lock(mutex_);
  const auto track = tracks_.find(stream);
  if (asked_ > limit_ || track == tracks_.end() || track->second.number == 0) return;
  track->second.entry_by_event[event] = track->second.latest;
}

void TraceLog::AddWait(StreamId waiter, StreamId stream, uint64_t event) {
  const MutexLock lock(mutex_);
  const auto track = tracks_.find(stream);
  if (asked_ > limit_ || track == tracks_.end()) return;
  const auto entry = track->second.entry_by_event.find(event);
  if (entry == track->second.entry_by_event.end()) return;
  std::vector<size_t>& awaited = tracks_[waiter].awaited;
  if (std::ranges::count(awaited, entry->second) == 0) awaited.push_back(entry->second);
}

absl::StatusOr<Timeline> TraceLog::Resolve(const Marker& origin) {
  Timeline timeline;
  std::vector<Entry> entries;
  {
    const MutexLock lock(mutex_);
    entries.swap(entries_);
    timeline.dropped = static_cast<int64_t>(std::exchange(asked_, 0) - entries.size());
    tracks_.clear();
    numbered_ = 0;
  }
  Nanos first = INT64_MAX;
  for (Entry& entry : entries) {
    XLA_DEV_RETURN_IF_ERROR(entry.end->Await());
    XLA_DEV_ASSIGN_OR_RETURN(entry.span.start, entry.begin->ElapsedSince(origin));
    XLA_DEV_ASSIGN_OR_RETURN(entry.span.end, entry.end->ElapsedSince(origin));
    first = std::min(first, entry.span.start);
    timeline.spans.push_back(std::move(entry.span));
  }
  for (Timeline::Span& span : timeline.spans) {
    span.start -= first;
    span.end -= first;
  }
  return timeline;
}

}  // namespace xla_dev
