#include "scenarios/run/stress/stress_thread.h"

#include <algorithm>

#include "xla_dev/base/pattern.h"
#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev::run {
namespace {

absl::Status InjectedError() { return Aborted("an injected fault"); }

bool IsInjected(const absl::Status& error) {
  const std::string text = Message(error);
  const auto says = [&](const std::string& part) { return text.find(part) != std::string::npos; };
  const bool launch_was_refused =
      absl::IsInvalidArgument(error) && (says("cannot launch fill") || says("cuLaunchKernel"));
  const bool was_too_large =
      absl::IsResourceExhausted(error) && says(fmt::format("allocate {} bytes", 2 * kMemoryLimit));
  return says(Message(InjectedError())) || launch_was_refused || was_too_large;
}

Value Mixed(const Words& input, size_t words, uint64_t multiply_adds) {
  Words output(words);
  MixReference(input.size(), words, multiply_adds).Compute(input, output);
  return std::make_shared<Words>(std::move(output));
}

absl::Status FailLater(Stream& stream) {
  return stream.Callback([](const absl::Status&) { return InjectedError(); });
}

}  // namespace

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

void StressThread::Run(int operations) {
  for (int i = 0; i < operations; ++i) Step();
  for (HeldBuffer& held : held_) {
    if (held.value) Download(held.tensor, held.value, "the last download");
    held = {};
  }
  tracker_.AwaitAll();
}

uint32_t StressThread::Draw(uint32_t bound) {
  const auto drawn = static_cast<uint32_t>(random_() % bound);
  fingerprint_ = fingerprint_ * 0x100000001b3 + drawn + 1;
  return drawn;
}

// There are few sizes, so that freed blocks are soon used again. A large one keeps a stream busy.
size_t StressThread::DrawSize() {
  const uint32_t drawn = Draw(4000);
  return drawn == 0 ? 1 << 18 : drawn < 100 ? 8192 : drawn < 1000 ? 256 : drawn < 3000 ? 33 : 1;
}

StressThread::HeldBuffer& StressThread::DrawFilled() {
  HeldBuffer& held = held_[Draw(held_.size())];
  if (!held.value) Upload(held);
  return held;
}

StressThread::HeldBuffer& StressThread::DrawTarget(const HeldBuffer* source, size_t words) {
  size_t place = Draw(held_.size());
  if (&held_[place] == source) place = (place + 1) % held_.size();
  HeldBuffer& target = held_[place];
  if (Draw(4) == 0 || !target.value || target.value->size() != words)
    target.tensor = NewTensor(words);
  return target;
}

void StressThread::Step() {
  const uint32_t drawn = Draw(100);
  if (drawn < 2 && round_.inject_faults) return InjectFault();
  if (drawn < 20) return Upload(held_[Draw(held_.size())]);
  if (drawn < 45) return RunKernel();
  if (drawn < 53) return CopyOnDevice();
  if (drawn < 65) return BorrowStreams();
  if (drawn < 70) return UpdateVariable();
  if (drawn < 78) {
    held_[Draw(held_.size())] = {};
    return;
  }
  const HeldBuffer& held = DrawFilled();
  Download(held.tensor, held.value, "a download");
}

void StressThread::Upload(HeldBuffer& target) {
  const bool overwrites = Draw(2) == 0 && target.value;
  const Tensor source = NewTensor(overwrites ? target.value->size() : DrawSize(), Placement::kHost);
  Pattern(Draw(UINT32_MAX)).Fill(source.bytes());
  const std::span<const uint32_t> words = source.data<const uint32_t>();
  if (!overwrites) target.tensor = NewTensor(words.size());
  target.value = std::make_shared<Words>(words.begin(), words.end());
  if (const auto context = Context())
    context->CopyCPUTensorToDevice(source, target.tensor, tracker_.Expect("an upload"));
}

void StressThread::Download(const Tensor& tensor, Value value, const char* what) {
  const auto target = std::make_shared<Tensor>(NewTensor(value->size(), Placement::kHost));
  if (const auto context = Context()) {
    context->CopyDeviceTensorToCPU(
        tensor, *target,
        tracker_.Expect(what, std::move(value), target->data<const uint32_t>(), target));
  }
}

void StressThread::RunKernel() {
  HeldBuffer& source = DrawFilled();
  if (Draw(4) == 0) {
    tracker_.Accept(
        round_.device.Compute({{source.tensor}, {source.tensor}},
                              [](OpContext& op) { return LaunchStep(op.stream(), op.output(0)); }),
        "a kernel in place");
    Words stepped = *source.value;
    stepped[0] = Steps(1)(stepped[0]);
    source.value = std::make_shared<Words>(std::move(stepped));
    return;
  }
  const size_t words = DrawSize();
  const uint64_t multiply_adds = Draw(50) == 0 ? 100'000 : Draw(100);
  HeldBuffer& target = DrawTarget(&source, words);
  tracker_.Accept(round_.device.Compute({{source.tensor}, {target.tensor}},
                                        [&](OpContext& op) {
                                          return LaunchMix(op.stream(), op.input(0), op.output(0),
                                                           multiply_adds);
                                        }),
                  "a kernel");
  target.value = Mixed(*source.value, words, multiply_adds);
}

void StressThread::CopyOnDevice() {
  const HeldBuffer& source = DrawFilled();
  HeldBuffer& target = DrawTarget(&source, source.value->size());
  target.value = source.value;
  if (const auto context = Context())
    context->CopyDeviceTensorToDevice(source.tensor, target.tensor,
                                      tracker_.Expect("a copy on the device"));
}

// One borrowed stream computes into scratch memory, and another waits for it and reads that. Both
// streams and the memory go back while the work is still queued.
void StressThread::BorrowStreams() {
  const HeldBuffer& source = DrawFilled();
  const size_t words = DrawSize();
  const uint64_t multiply_adds = Draw(10) == 0 ? 100'000 : 1;
  const auto context = Context();
  const StreamPool::Lease first = Borrow();
  const StreamPool::Lease second = Borrow();
  if (!context || first.get() == nullptr || second.get() == nullptr) return;
  CachingAllocator& allocator = round_.device.allocator();
  if (!tracker_.Accept(context->BeginRead(source.tensor, *first), "a read on a borrowed stream"))
    return;
  const absl::StatusOr<DeviceMemory> scratch =
      allocator.Allocate(words * sizeof(uint32_t), first.get());
  if (!tracker_.Accept(scratch.status(), "an allocation")) return;

  const auto found = std::make_shared<Words>(words);
  tracker_.Accept(
      LaunchMix(*first, *DeviceMemoryFromTensor(source.tensor), *scratch, multiply_adds),
      "a kernel on a borrowed stream");
  const Event computed = first->RecordEvent();
  RecordUse(source.tensor, computed);
  allocator.RecordUse(*scratch, computed);
  tracker_.Accept(second->WaitFor(computed), "a wait for an event");
  tracker_.Accept(second->CopyToHost(*scratch, std::as_writable_bytes(std::span(*found))),
                  "a copy on a borrowed stream");
  allocator.RecordUse(*scratch, second->RecordEvent());
  tracker_.Accept(allocator.Deallocate(*scratch), "a free");
  second->OnCompletion(tracker_.Expect("work on borrowed streams",
                                       Mixed(*source.value, words, multiply_adds), *found, found));
}

void StressThread::UpdateVariable() {
  const uint32_t amount = Draw(UINT32_MAX);
  if (round_.add_to_variable == nullptr) return;
  const Tensor addend = NewTensor(kVariableWords);
  tracker_.Accept(round_.device.Compute(
                      {{}, {addend}},
                      [&](OpContext& op) { return LaunchFill(op.stream(), op.output(0), amount); }),
                  "a fill");
  const OpValues inputs = {addend, round_.variable};
  if (!tracker_.Accept(round_.add_to_variable->Compute(round_.device, inputs).status(),
                       "an update of a variable"))
    return;
  for (uint32_t& word : added_) word += amount;
}

void StressThread::InjectFault() {
  ++faults_;
  const uint32_t kind = Draw(6);
  const auto context = Context();
  if (!context) return;
  absl::Status status = InjectedError();
  if (kind == 0) {
    status = round_.device.Compute({}, [](OpContext& op) { return LaunchOversized(op.stream()); });
  } else if (kind == 1) {
    status = round_.device.Compute({{}, {NewTensor(2 * kMemoryLimit / sizeof(uint32_t))}},
                                   [](OpContext&) { return absl::OkStatus(); });
  } else if (kind < 4) {
    Stream& stream = kind == 2 ? context->compute_stream() : context->upload_stream();
    tracker_.Accept(FailLater(stream), "a callback");
    stream.OnCompletion(tracker_.Expect("a stream with a failing callback"));
  } else if (const StreamPool::Lease lease = Borrow(); lease.get() != nullptr) {
    tracker_.Accept(kind == 4 ? FailLater(*lease) : LaunchOversized(*lease),
                    "a fault on a borrowed stream");
    if (!lease->ok()) broken_.insert(lease->id());
    lease->OnCompletion(tracker_.Expect("a borrowed stream that fails"));
  }
  if (tracker_.Accept(status, "an injected fault"))
    tracker_.Fail(Internal("an operation that cannot work was accepted"));
}

std::shared_ptr<const DeviceContext> StressThread::Context() {
  const auto context = round_.device.GetDeviceContext();
  if (!context.ok()) tracker_.Fail(Annotate(context.status(), "the device has no streams"));
  return context.value_or(nullptr);
}

StreamPool::Lease StressThread::Borrow() {
  absl::StatusOr<StreamPool::Lease> lease =
      round_.backend.BorrowStream(round_.backend.default_ordinal());
  if (!lease.ok()) {
    tracker_.Fail(Annotate(lease.status(), "a loan failed"));
    return {};
  }
  if (broken_.contains((*lease)->id()))
    tracker_.Fail(Internal("the pool lent a stream that had failed"));
  return *std::move(lease);
}

Tensor StressThread::NewTensor(size_t words, Placement placement) const {
  // Only the host's memory can run out here, and then the test itself cannot go on.
  return round_.device.AllocateTensor(PrimitiveType::kU32, {static_cast<int64_t>(words)}, placement)
      .value();
}

}  // namespace xla_dev::run
