#include <random>

#include "tests/support/device_test.h"

namespace xla_dev {
namespace {

using KernelTest = DeviceTest;

// The definition, step by step.
Words SlowMix(const Words& input, size_t output_words, uint64_t multiply_adds) {
  const size_t items = std::max(input.size(), output_words);
  Words output(output_words);
  for (size_t i = 0; i < items; ++i) {
    uint32_t x = input[i % input.size()] * static_cast<uint32_t>(2 * i + 1);
    for (uint64_t step = i; step < multiply_adds; step += items) x = x * kMultiplier + kIncrement;
    output[i % output_words] += x;
  }
  return output;
}

TEST_F(KernelTest, MixMatchesItsDefinitionAtAwkwardSizes) {
  std::mt19937 random(7);
  Stream& stream = NewStream();
  const std::vector<size_t> sizes = {1, 3, 255, 1024, 1025, 4097, 20011};
  for (const size_t input_words : sizes) {
    for (const size_t output_words : sizes) {
      Words input(input_words);
      for (uint32_t& word : input) word = random();
      const uint64_t work = random() % 2 == 0 ? random() % 60000 : 0;
      SCOPED_TRACE(fmt::format("{} to {} words, {} steps", input_words, output_words, work));
      const Words expected = SlowMix(input, output_words, work);

      const DeviceMemory output = DeviceWords(Words(output_words, 0xdeadbeef));
      ASSERT_OK(LaunchMix(stream, DeviceWords(input), output, work));
      ASSERT_OK(stream.BlockHostUntilDone());
      ASSERT_EQ(Read(output), expected);

      Words reference(output_words, 1);
      MixReference(input_words, output_words, work).Compute(input, reference);
      ASSERT_EQ(reference, expected);
    }
  }
}

TEST_F(KernelTest, FillWritesItsRegionAndNoMore) {
  const DeviceMemory all = DeviceWords(Words(10002, 1));
  Stream& stream = NewStream();
  ASSERT_OK(LaunchFill(stream, all.Slice(4, 40000), 7));
  ASSERT_OK(stream.BlockHostUntilDone());
  Words expected(10002, 7);
  expected.front() = expected.back() = 1;
  EXPECT_EQ(Read(all), expected);
}

TEST_F(KernelTest, RefusesRegionsThatAreNotWords) {
  const DeviceMemory words = DeviceWords({1, 2});
  EXPECT_ERROR(LaunchFill(NewStream(), words.Slice(0, 3), 0), kInvalidArgument);
  EXPECT_ERROR(LaunchStep(NewStream(), words.Slice(1, 4)), kInvalidArgument);
  EXPECT_ERROR(LaunchMix(NewStream(), DeviceMemory(), words, 0), kInvalidArgument);
}

}  // namespace
}  // namespace xla_dev
