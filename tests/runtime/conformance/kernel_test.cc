#include <dlfcn.h>

#include <bit>
#include <random>
#include <thread>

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

// The driver's own copy stands for a user's kernel: it needs the context and the stream's handle.
TEST_F(KernelTest, NativeWorkKeepsItsPlaceInTheStreamAndItsErrorFailsTheStream) {
  Stream& stream = NewStream();
  if (platform().name() == "host") {
    EXPECT_EQ(stream.native_handle(), nullptr);
    EXPECT_ERROR(stream.EnqueueNative([](void*) { return absl::OkStatus(); }), kUnimplemented,
                 "Callback");
    return;
  }
  const auto copy = reinterpret_cast<int (*)(uint64_t, uint64_t, size_t, void*)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemcpyDtoDAsync_v2"));
  const DeviceMemory source = DeviceWords({1, 2});
  const DeviceMemory target = DeviceWords({0, 0});
  Gate gate(stream);
  ASSERT_OK(LaunchFill(stream, source, 7));
  std::thread([&] {  // A new thread has no current context.
    EXPECT_OK(stream.EnqueueNative([&](void* handle) {
      EXPECT_EQ(handle, stream.native_handle());
      EXPECT_EQ(copy(target.address, source.address, source.size, handle), 0);
      return absl::OkStatus();
    }));
  })
      .join();
  gate.Open();
  ASSERT_OK(stream.BlockHostUntilDone());
  EXPECT_EQ(Read(target), (Words{7, 7}));

  EXPECT_ERROR(stream.EnqueueNative([](void*) { return absl::DataLossError("mine"); }), kDataLoss,
               "mine");
  EXPECT_ERROR(stream.EnqueueNative([](void*) { return absl::InternalError("ran"); }), kDataLoss,
               "mine");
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

TEST_F(KernelTest, ThePatternIsTheHostsAndAWrongBitIsFound) {
  const Pattern pattern(5);
  Words expected(20002);
  pattern.Fill(std::as_writable_bytes(std::span(expected)));
  const DeviceMemory region = DeviceWords(Words(expected.size()));
  const DeviceMemory mismatch = DeviceWords(Words(sizeof(PatternMismatch) / 4, 9));
  Stream& stream = NewStream();
  const auto check = [&](bool inverted) {
    EXPECT_OK(LaunchCheckPattern(stream, region, pattern, inverted, mismatch));
    EXPECT_OK(stream.BlockHostUntilDone());
    return Read(mismatch);
  };
  ASSERT_OK(LaunchWritePattern(stream, region, pattern));
  EXPECT_EQ(check(false), Words(8, 0));
  EXPECT_EQ(Read(region), expected);
  EXPECT_EQ(check(true)[0], 10001);

  ASSERT_OK(LaunchFill(stream, region.Slice(4 * 20001, 4), expected.back() ^ 4));
  EXPECT_EQ(check(false), (Words{1, 0, 80000, 0, expected[20000], expected[20001], expected[20000],
                                 expected[20001] ^ 4}));
}

TEST_F(KernelTest, MultipliesMatrices) {
  constexpr size_t kSide = 24;
  const auto matrix = [&](const auto& element) {
    Words words(kSide * kSide);
    for (size_t i = 0; i < words.size(); ++i)
      words[i] = std::bit_cast<uint32_t>(static_cast<float>(element(i / kSide, i % kSide)));
    return words;
  };
  // The second doubles each column and moves it one to the right.
  const DeviceMemory a =
      DeviceWords(matrix([](size_t row, size_t column) { return 100 * row + column; }));
  const DeviceMemory b = DeviceWords(
      matrix([](size_t row, size_t column) { return column == (row + 1) % kSide ? 2 : 0; }));
  const DeviceMemory c = DeviceWords(Words(kSide * kSide, 1));
  Stream& stream = NewStream();
  ASSERT_OK(LaunchMatrixProduct(stream, a, b, c, kSide));
  ASSERT_OK(stream.BlockHostUntilDone());
  EXPECT_EQ(Read(c), matrix([](size_t row, size_t column) {
              return 2 * (100 * row + (column + kSide - 1) % kSide);
            }));
  EXPECT_ERROR(LaunchMatrixProduct(stream, a, b, c, 32), kInvalidArgument);
}

TEST_F(KernelTest, RefusesRegionsThatAreNotWords) {
  const DeviceMemory words = DeviceWords({1, 2});
  EXPECT_ERROR(LaunchFill(NewStream(), words.Slice(0, 3), 0), kInvalidArgument);
  EXPECT_ERROR(LaunchStep(NewStream(), words.Slice(1, 4)), kInvalidArgument);
  EXPECT_ERROR(LaunchMix(NewStream(), DeviceMemory(), words, 0), kInvalidArgument);
}

}  // namespace
}  // namespace xla_dev
