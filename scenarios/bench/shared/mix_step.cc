#include "scenarios/bench/shared/mix_step.h"

#include <algorithm>
#include <utility>

#include "xla_dev/base/status.h"
#include "xla_dev/stream_executor/fixed_kernels.h"

namespace xla_dev::bench {
namespace {

// Reading a chunk's output takes it from the device's cache, so little of a large output is read.
size_t WindowWords(size_t output_words) { return output_words <= 1024 ? output_words : 64; }

absl::Status CompareWords(int64_t chunk, size_t first, std::span<const uint32_t> expected,
                          std::span<const uint32_t> found) {
  if (std::ranges::equal(expected, found)) return absl::OkStatus();
  const auto [want, got] = std::ranges::mismatch(expected, found);
  return DataLoss("wrong data at byte {} of chunk {}'s output: expected {:#010x}, found {:#010x}",
                  4 * (first + (want - expected.begin())), chunk, *want, *got);
}

}  // namespace

absl::StatusOr<Slots> AllocateSlots(XlaDevice& device, int64_t upload, int64_t download,
                                    int64_t in_flight) {
  XLA_DEV_ASSIGN_OR_RETURN(const auto context, device.GetDeviceContext());
  const auto allocate = [&](int64_t bytes, Tensor& on_host, Tensor& on_device) {
    constexpr PrimitiveType kType = PrimitiveType::kU32;
    XLA_DEV_ASSIGN_OR_RETURN(on_host,
                             device.AllocateTensor(kType, {bytes / 4}, Placement::kPinnedHost));
    std::ranges::fill(on_host.bytes(), std::byte{0});
    XLA_DEV_ASSIGN_OR_RETURN(on_device, device.AllocateTensor(kType, {bytes / 4}));
    return context->BeginWrite(on_device, context->compute_stream());
  };
  Slots slots(in_flight);
  for (Slot& slot : slots) {
    XLA_DEV_RETURN_IF_ERROR(allocate(upload, slot.host_input, slot.device_input));
    XLA_DEV_RETURN_IF_ERROR(allocate(download, slot.host_output, slot.device_output));
  }
  return slots;
}

MixStep::MixStep(const Slots& slots, uint64_t multiply_adds, const Pattern& pattern)
    : slots_(slots),
      multiply_adds_(multiply_adds),
      pattern_(pattern),
      input_words_(slots[0].host_input.shape().element_count()),
      output_words_(slots[0].host_output.shape().element_count()),
      window_size_(WindowWords(output_words_)),
      window_begin_(std::min((input_words_ - 1) % output_words_, output_words_ - window_size_)) {
  for (size_t i = 0; i < slots.size(); ++i)
    pattern.Fill(slots[i].host_input.bytes(), 4 * input_words_ * i);
}

void MixStep::Upload(const DeviceContext& context, int64_t chunk, NewCopy new_copy) {
  const Slot& slot = SlotOf(chunk);
  // The stamp goes in the last word, which a kernel that starts too early is likeliest to miss.
  slot.host_input.data<uint32_t>().back() = Stamp(chunk);
  if (before_upload) std::exchange(before_upload, nullptr)(context.upload_stream());
  context.CopyCPUTensorToDevice(slot.host_input, slot.device_input, new_copy());
}

absl::Status MixStep::Compute(XlaDevice& device, int64_t chunk) {
  const Slot& slot = SlotOf(chunk);
  const auto hook = std::exchange(before_kernel, nullptr);
  return device.Compute({{slot.device_input}, {slot.device_output}}, [&](OpContext& op) {
    if (hook) hook(op.stream());
    return LaunchMix(op.stream(), op.input(0), op.output(0), multiply_adds_);
  });
}

void MixStep::Download(const DeviceContext& context, int64_t chunk, NewCopy new_copy) {
  context.CopyDeviceTensorToCPU(SlotOf(chunk).device_output, SlotOf(chunk).host_output, new_copy());
}

void MixStep::KeepSample(int64_t chunk) {
  const auto window =
      SlotOf(chunk).host_output.data<uint32_t>().subspan(window_begin_, window_size_);
  samples_.insert(samples_.end(), window.begin(), window.end());
}

absl::Status MixStep::Verify(const Pipeline& pipeline) const {
  std::vector<uint32_t> expected(output_words_);
  for (int64_t slot = 0; slot < std::min<int64_t>(in_flight(), pipeline.submitted()); ++slot) {
    XLA_DEV_RETURN_IF_ERROR(VerifySlot(pipeline, slot, expected));
  }
  return absl::OkStatus();
}

absl::Status MixStep::VerifySlot(const Pipeline& pipeline, int64_t slot,
                                 std::span<uint32_t> expected) const {
  const MixReference reference(input_words_, output_words_, multiply_adds_);
  const int64_t last = slot + (pipeline.submitted() - 1 - slot) / in_flight() * in_flight();
  reference.Compute(slots_[slot].host_input.data<uint32_t>(), expected);
  if (pipeline.chunk(last).status.ok()) {
    XLA_DEV_RETURN_IF_ERROR(
        CompareWords(last, 0, expected, slots_[slot].host_output.data<uint32_t>()));
  }

  // An earlier chunk differs from the last only in the items that read its stamp.
  const size_t items_end = std::max(input_words_, window_begin_ + window_size_);
  std::vector<uint32_t> window(window_size_);
  for (int64_t earlier = slot; earlier < last; earlier += in_flight()) {
    if (!pipeline.chunk(earlier).status.ok()) continue;
    std::ranges::copy(expected.subspan(window_begin_, window_size_), window.begin());
    for (size_t item = input_words_ - 1; item < items_end; item += input_words_) {
      window[item % output_words_ - window_begin_] +=
          reference.Item(item, Stamp(earlier)) - reference.Item(item, Stamp(last));
    }
    XLA_DEV_RETURN_IF_ERROR(
        CompareWords(earlier, window_begin_, window,
                     std::span(samples_).subspan(earlier * window_size_, window_size_)));
  }
  return absl::OkStatus();
}

}  // namespace xla_dev::bench
