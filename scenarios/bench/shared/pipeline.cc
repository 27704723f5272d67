#include "scenarios/bench/shared/pipeline.h"

#include <algorithm>

#include "xla_dev/base/status.h"

namespace xla_dev::bench {

absl::Status Pipeline::Submit(int64_t count) {
  for (int64_t i = 0; i < count; ++i) XLA_DEV_RETURN_IF_ERROR(SubmitOne());
  return absl::OkStatus();
}

absl::Status Pipeline::SubmitOne() {
  if (submitted() - retired_ == work_.in_flight()) Retire();
  const Nanos start = Now();
  // A loader keeps its core busy, which a sleep would not.
  while (loader_time_ > 0 && Now() - start < loader_time_) continue;
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device_.GetDeviceContext());
  const int64_t chunk = submitted();
  Record& record = records_.emplace_back(Record{{start, start}, copies_.size()});
  const auto new_copy = [this] { return NewCopy(); };

  work_.Upload(*context, chunk, new_copy);
  record.chunk.status = work_.Compute(device_, chunk);
  if (!record.chunk.status.ok() && on_error_) on_error_(record.chunk.status);
  record.first_download = copies_.size();
  work_.Download(*context, chunk, new_copy);
  record.end = copies_.size();
  return absl::OkStatus();
}

DoneCallback Pipeline::NewCopy() {
  Copy& copy = copies_.emplace_back();
  // The closure is small enough to need no allocation, which another thread would have to free.
  return [this, &copy](absl::Status status) {
    if (!status.ok() && on_error_) on_error_(status);
    copy.finished = Now();
    copy.completions += 1;
    std::exchange(copy.tell, [](const absl::Status&) {})(std::move(status));
  };
}

void Pipeline::Retire() {
  Record& record = records_[retired_];
  const auto await = [&](size_t from, size_t to) {
    absl::Status status;
    for (size_t i = from; i < to; ++i) {
      status.Update(copies_[i].done.Await());
      record.chunk.finished = std::max(record.chunk.finished, copies_[i].finished);
    }
    return status;
  };
  absl::Status first_error = await(record.first_upload, record.first_download);
  first_error.Update(record.chunk.status);
  const absl::Status downloaded = await(record.first_download, record.end);
  first_error.Update(downloaded);
  // If the downloads report success, so does the chunk. An error that they hid shows as wrong data.
  record.chunk.status =
      record.first_download < record.end && downloaded.ok() ? downloaded : first_error;
  work_.KeepSample(retired_++);
}

void Pipeline::Drain() {
  while (retired_ < submitted()) Retire();
}

absl::Status Pipeline::FirstFailure() const {
  for (const Record& record : records_) XLA_DEV_RETURN_IF_ERROR(record.chunk.status);
  return absl::OkStatus();
}

absl::Status Pipeline::Verify() const {
  for (const Copy& copy : copies_) {
    if (copy.completions != 1)
      return Internal("a copy completed {} times", copy.completions.load());
  }
  return work_.Verify(*this);
}

Nanos Pipeline::TimeBetweenEnds(int64_t first, int64_t count) const {
  // Downloads may overtake each other, so a chunk ends only when all before it have.
  const auto end_of = [&](int64_t last) {
    Nanos end = 0;
    for (int64_t i = std::max<int64_t>(0, last - work_.in_flight() + 1); i <= last; ++i) {
      end = std::max(end, chunk(i).finished);
    }
    return end;
  };
  return end_of(first + count) - end_of(first);
}

}  // namespace xla_dev::bench
