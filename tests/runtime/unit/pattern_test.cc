#include "xla_dev/base/pattern.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/support/status_checks.h"

namespace xla_dev {
namespace {

RC_GTEST_PROP(PatternTest, AnyPartVerifiesAndAnyWrongBitIsNamed, (uint64_t seed)) {
  std::vector<std::byte> bytes(*rc::gen::inRange<size_t>(1, 10000));
  const Pattern pattern(seed);
  pattern.Fill(bytes);
  const size_t wrong = *rc::gen::inRange<size_t>(0, bytes.size());
  const size_t offset = *rc::gen::inRange<size_t>(0, wrong + 1);
  const ConstBytes part = ConstBytes(bytes).subspan(offset);
  RC_ASSERT(pattern.Verify(part, offset).ok());
  bytes[wrong] ^= std::byte{1} << *rc::gen::inRange(0, 8);
  RC_ASSERT(Message(pattern.Verify(part, offset)).find(fmt::format("byte {}:", wrong)) !=
            std::string::npos);
}

TEST(PatternTest, DependsOnOffsetAndSeed) {
  std::vector<uint32_t> words(4);
  const Bytes bytes = std::as_writable_bytes(std::span(words));
  Pattern(1).Fill(bytes);
  EXPECT_EQ(words[3], Pattern(1).Word(3));
  EXPECT_ERROR(Pattern(2).Verify(bytes), kDataLoss);
  for (int shift = 0; shift < 40; ++shift) {
    EXPECT_ERROR(Pattern(1).Verify(bytes, uint64_t{1} << shift), kDataLoss);
  }
}

}  // namespace
}  // namespace xla_dev
