#include "scenarios/bench/shared/pipeline.h"

#include <algorithm>
#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev::bench {
namespace {

constexpr size_t kWindowWords = 1024;

absl::Status CompareWords(int64_t chunk, size_t first, std::span<const uint32_t> expected,
                          std::span<const uint32_t> found) {
  if (std::ranges::equal(expected, found)) return absl::OkStatus();
  const auto [want, got] = std::ranges::mismatch(expected, found);
  return DataLoss("wrong data at byte {} of chunk {}'s output: expected {:#010x}, found {:#010x}",
                  4 * (first + (want - expected.begin())), chunk, *want, *got);
}

}  // namespace

absl::StatusOr<Slots> AllocateSlots(XlaDevice& device, int64_t upload, int64_t download) {
  ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  const auto allocate = [&](int64_t bytes, Tensor& on_host, Tensor& on_device) {
    constexpr PrimitiveType kType = PrimitiveType::kU32;
    ASSIGN_OR_RETURN(on_host, device.AllocateTensor(kType, {bytes / 4}, Placement::kPinnedHost));
    std::ranges::fill(on_host.bytes(), std::byte{0});
    ASSIGN_OR_RETURN(on_device, device.AllocateTensor(kType, {bytes / 4}));
    return context->BeginWrite(on_device, context->compute_stream());
  };
  Slots slots;
  for (Slot& slot : slots) {
    RETURN_IF_ERROR(allocate(upload, slot.host_input, slot.device_input));
    RETURN_IF_ERROR(allocate(download, slot.host_output, slot.device_output));
  }
  return slots;
}

Pipeline::Pipeline(XlaDevice& device, const Slots& slots, uint64_t multiply_adds,
                   const Pattern& pattern, std::function<void(const absl::Status&)> on_error)
    : device_(device),
      slots_(slots),
      multiply_adds_(multiply_adds),
      pattern_(pattern),
      on_error_(std::move(on_error)),
      input_words_(slots[0].host_input.shape().element_count()),
      output_words_(slots[0].host_output.shape().element_count()),
      window_size_(std::min(output_words_, kWindowWords)),
      window_begin_(std::min((input_words_ - 1) % output_words_, output_words_ - window_size_)) {
  uint64_t offset = 0;
  for (const Slot& slot : slots) {
    pattern.Fill(slot.host_input.bytes(), offset);
    offset += slot.host_input.bytes().size();
  }
}

Pipeline::~Pipeline() { Drain(); }

uint32_t Pipeline::Stamp(int64_t chunk) const {
  return pattern_.Word(kChunksInFlight * input_words_ + chunk);
}

DoneCallback Pipeline::Completion(Record& record, const StatusFuture& future, Nanos* finished) {
  return [this, &record, finished, tell = future.Callback()](absl::Status status) mutable {
    if (!status.ok() && on_error_) on_error_(status);
    if (finished != nullptr) *finished = Now();
    record.completions += 1;
    tell(std::move(status));
  };
}

absl::Status Pipeline::Submit(const Hooks& hooks) {
  if (submitted() - retired_ == kChunksInFlight) Retire();
  const Nanos start = Now();
  ASSIGN_OR_RETURN(const auto context, device_.GetDeviceContext());
  const Slot& slot = slots_[submitted() % kChunksInFlight];
  // In the last word, which a kernel that starts too early is likeliest to miss.
  slot.host_input.data<uint32_t>().back() = Stamp(submitted());
  Record& record = records_.emplace_back();
  record.chunk.submitted = start;

  if (hooks.before_upload) hooks.before_upload(context->upload_stream());
  context->CopyCPUTensorToDevice(slot.host_input, slot.device_input,
                                 Completion(record, record.uploaded, nullptr));
  record.chunk.status =
      device_.Compute({{slot.device_input}, {slot.device_output}}, [&](OpContext& op) {
        if (hooks.before_kernel) hooks.before_kernel(op.stream());
        return LaunchMix(op.stream(), op.input(0), op.output(0), multiply_adds_);
      });
  if (!record.chunk.status.ok() && on_error_) on_error_(record.chunk.status);
  context->CopyDeviceTensorToCPU(slot.device_output, slot.host_output,
                                 Completion(record, record.downloaded, &record.chunk.finished));
  return absl::OkStatus();
}

absl::Status Pipeline::SubmitMany(int64_t count) {
  for (int64_t i = 0; i < count; ++i) RETURN_IF_ERROR(Submit());
  return absl::OkStatus();
}

void Pipeline::Retire() {
  Record& record = records_[retired_];
  absl::Status before_download = record.uploaded.Await();
  before_download.Update(record.chunk.status);
  // The download's word counts, so that an error which it hid shows as wrong data.
  record.chunk.status = record.downloaded.Await();
  if (!record.chunk.status.ok() && !before_download.ok()) record.chunk.status = before_download;

  const auto window = slots_[retired_ % kChunksInFlight].host_output.data<uint32_t>().subspan(
      window_begin_, window_size_);
  record.window.assign(window.begin(), window.end());
  ++retired_;
}

void Pipeline::Drain() {
  while (retired_ < submitted()) Retire();
}

absl::Status Pipeline::FirstFailure() const {
  for (const Record& record : records_) RETURN_IF_ERROR(record.chunk.status);
  return absl::OkStatus();
}

absl::Status Pipeline::Verify() const {
  for (int64_t i = 0; i < submitted(); ++i) {
    const int completions = records_[i].completions;
    if (completions != 2) {
      return Internal("chunk {}'s two copies completed {} times", i, completions);
    }
  }
  std::vector<uint32_t> expected(output_words_);
  for (int64_t slot = 0; slot < std::min<int64_t>(kChunksInFlight, submitted()); ++slot) {
    RETURN_IF_ERROR(VerifySlot(slot, expected));
  }
  return absl::OkStatus();
}

absl::Status Pipeline::VerifySlot(int64_t slot, std::span<uint32_t> expected) const {
  const MixReference reference(input_words_, output_words_, multiply_adds_);
  const int64_t last = slot + (submitted() - 1 - slot) / kChunksInFlight * kChunksInFlight;
  reference.Compute(slots_[slot].host_input.data<uint32_t>(), expected);
  if (chunk(last).status.ok()) {
    RETURN_IF_ERROR(CompareWords(last, 0, expected, slots_[slot].host_output.data<uint32_t>()));
  }

  // An earlier chunk differs from the last only in the items that read its stamp.
  const size_t items_end = std::max(input_words_, window_begin_ + window_size_);
  std::vector<uint32_t> window(window_size_);
  for (int64_t earlier = slot; earlier < last; earlier += kChunksInFlight) {
    if (!chunk(earlier).status.ok()) continue;
    std::ranges::copy(expected.subspan(window_begin_, window_size_), window.begin());
    for (size_t item = input_words_ - 1; item < items_end; item += input_words_) {
      window[item % output_words_ - window_begin_] +=
          reference.Item(item, Stamp(earlier)) - reference.Item(item, Stamp(last));
    }
    RETURN_IF_ERROR(CompareWords(earlier, window_begin_, window, records_[earlier].window));
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::bench
