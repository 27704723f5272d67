#include "scenarios/run/stress/completion_tracker.h"

#include <algorithm>

#include "xla_dev/base/status.h"

namespace xla_dev::run {
namespace {

bool IsInjected(const absl::Status& error) {
  const std::string text = Message(error);
  const auto says = [&](const std::string& part) { return text.find(part) != std::string::npos; };
  const bool launch_was_refused =
      absl::IsInvalidArgument(error) && (says("cannot launch fill") || says("cuLaunchKernel"));
  const bool was_too_large =
      absl::IsResourceExhausted(error) && says(fmt::format("allocate {} bytes", 2 * kMemoryLimit));
  return says(Message(InjectedError())) || launch_was_refused || was_too_large;
}

}  // namespace

absl::Status InjectedError() { return Aborted("an injected fault"); }

bool CompletionTracker::Accept(const absl::Status& status, const char* what) {
  if (!status.ok() && !(inject_faults_ && IsInjected(status))) {
    Fail(Annotate(status, fmt::format("{} failed{}", what,
                                      IsInjected(status) ? " in a round without faults" : "")));
  }
  return status.ok();
}

DoneCallback CompletionTracker::Expect(const char* what, Value value,
                                       std::span<const uint32_t> found,
                                       std::shared_ptr<const void> owner) {
  MutexLock lock(mutex_);
  if (outstanding_ == kMostOutstanding) {
    while (outstanding_ > kMostOutstanding / 4) lock.Wait(fired_);
  }
  ++outstanding_;
  return [this, what, found, expected = std::move(value), kept = std::move(owner),
          &firings = firings_.emplace_back(0)](const absl::Status& status) mutable {
    if (Accept(status, what) && expected) Compare(what, *expected, found);
    if (!status.ok() && expected) ++spoilt_;
    kept.reset();
    const MutexLock firing(mutex_);
    if (++firings > 1) return Fail(Internal("the completion of {} fired twice", what));
    if (--outstanding_ % (kMostOutstanding / 4) == 0) fired_.notify_all();
  };
}

void CompletionTracker::Compare(const char* what, const Words& value,
                                std::span<const uint32_t> found) {
  const auto [expected, got] = std::ranges::mismatch(value, found);
  if (expected == value.end()) {
    ++verified_;
    return;
  }
  Fail(DataLoss("{} gave wrong data: word {} of {} is {:#010x}, and the model has {:#010x}", what,
                expected - value.begin(), value.size(), *got, *expected));
}

void CompletionTracker::AwaitAll() {
  MutexLock lock(mutex_);
  while (outstanding_ > 0) lock.Wait(fired_);
}

void CompletionTracker::AddTo(StressTally& tally) const {
  const MutexLock lock(mutex_);
  tally.completions += std::ssize(firings_);
  tally.verified += verified_;
  tally.spoilt += spoilt_;
}

}  // namespace xla_dev::run
